# What the dashboard's demo adds. Those without posting times get a weekly one, a few minutes from now.
- id: trail-guides
  name: Trail guides
  posting_mode: manual
  accounts: ["tiktok:@acme"]
  schedule: {timezone: Europe/London}
  images: {collection: dusk}
  look: {style: headline}
  recycle_after_days: 1
  content:
    scripts:
      - slides: ["Sunrise hikes are worth the alarm", "Pack the night before", "Start 90 minutes ahead of the sun", "Bring one more layer than you think"]
        caption: "Who are you waking up for this? #hiking #sunrise"
      - slides: ["Your first ridge walk", "Check the wind, not the rain", "Set a time to turn back", "Tell someone your route"]
        caption: "The hill will still be there next week. #hiking"

- id: launch-threads
  name: Launch threads
  kind: text
  posting_mode: review
  accounts: ["x:@acme"]
  schedule: {timezone: America/New_York}
  recycle_after_days: 1
  content:
    scripts:
      - posts:
          - "We cut our sign-up form from nine fields to two. Here is how we chose 🧵"
          - "For each field we asked who reads the answer. For five of them, nobody did."
          - "Two more could wait until the first invoice. That left an e-mail address and a password."

- id: slow-mornings
  name: Slow mornings
  posting_mode: review
  accounts: ["instagram:@acme"]
  schedule: {timezone: Europe/Rome, posting_times: [{time: "08:00"}]}
  images: {collection: dusk}
  look: {style: editorial, ratio: "4:5"}
  content:
    scripts:
      - {slides: ["The first hour is yours", "Leave the inbox shut", "Open a window instead"], caption: "How do you spend yours? #morning"}
      - {slides: ["Walk before you scroll", "Ten minutes will do", "Leave the headphones at home"], caption: "Round the block counts. #morning"}
      - {slides: ["One page, by hand", "Write what is on your mind", "Then close the book"], caption: "Nobody has to read it. #journal"}
      - {slides: ["Breakfast, sitting down", "A real plate", "No screen beside it"], caption: "Twelve quiet minutes. #morning"}
      - {slides: ["Choose one thing for today", "Write it on a card", "Do it before lunch"], caption: "What is on your card? #focus"}
      - {slides: ["Tomorrow starts tonight", "Lay out your clothes", "Fill the kettle"], caption: "A small gift for the morning. #habits"}
      - {slides: ["Let the light in", "Curtains first", "Coffee second"], caption: "In that order. #morning"}
      - {slides: ["Leave five minutes early", "Take the longer street", "Arrive with time to spare"], caption: "Try it once. #slowliving"}
      - {slides: ["Make the bed", "It takes a minute", "The room feels finished"], caption: "One thing done already. #habits"}
      - {slides: ["Stretch while it brews", "Neck, shoulders, back", "Breathe out slowly"], caption: "Four minutes, no mat. #morning"}
      - {slides: ["Play one whole record", "No skipping", "Leave when it ends"], caption: "Which one would you pick? #morning"}
      - {slides: ["Water the plants", "Look at each one", "Notice what grew"], caption: "A slow start. #plants"}

- id: product-tips
  name: Product tips
  posting_mode: auto
  accounts: ["facebook:@acme"]
  schedule: {timezone: Europe/London}
  look: {style: card, ratio: "1:1"}
  content: {topic: Small ways to get more out of a notes app}
