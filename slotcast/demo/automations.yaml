# The demo gives each of these a posting time a few minutes from now.
- id: sleep-tips
  name: Sleep tips
  posting_mode: auto
  accounts: ["tiktok:@acme", "instagram:@acme"]
  schedule: {timezone: Asia/Singapore}
  images: {collection: dusk}
  recycle_after_days: 1
  content:
    scripts:
      - title: 4 habits that fixed my sleep
        slides:
          - 4 boring habits that fixed my sleep
          - The same alarm every day, even on Sunday
          - Daylight before the first coffee
          - No caffeine after lunch
          - The phone charges in the kitchen
          - {text: Pick one. Start tonight 🌙, image: app/home.png}
        caption: "None of them cost a thing. Which one is hardest for you? #sleep #habits"
      - title: Awake at 3 a.m.?
        slides:
          - Wide awake at 3 a.m.? Stop trying.
          - Turn the clock to the wall
          - Get up and sit somewhere dim
          - Go back only when your eyes feel heavy
        caption: "Save this for the next long night. #sleep"

- id: coffee-notes
  name: Coffee notes
  posting_mode: review
  accounts: ["instagram:@acme"]
  schedule: {timezone: Europe/Rome}
  recycle_after_days: 1
  content:
    scripts:
      - slides:
          - Your coffee is not bitter. It is over-extracted.
          - Grind one step coarser
          - Let the kettle rest for 30 seconds
          - Change one thing per cup
        caption: "Try it tomorrow morning and tell us what changed. #coffee"
      - slides:
          - Three things that matter more than your machine
          - Beans roasted this month
          - A grinder with burrs
          - Water that you would drink by itself
        caption: "Spend on these first. #coffee"

- id: founder-posts
  name: Founder posts
  kind: text
  posting_mode: auto
  accounts: ["x:@acme", "threads:@acme"]
  schedule: {timezone: America/New_York}
  recycle_after_days: 1
  content:
    scripts:
      - posts: ["Before you build the feature, write the support reply that explains it. If that takes three paragraphs, the feature is not ready."]
      - posts: ["The cheapest user research is watching one person sign up while you say nothing."]

# The demo makes a draft of this one and approves it, so that it goes out at once.
- id: build-notes
  name: Build notes
  kind: text
  posting_mode: auto
  accounts: ["bluesky:@acme.test"]
  schedule: {timezone: America/New_York}
  recycle_after_days: 1
  content:
    scripts:
      - posts:
          - "We halved our support inbox without hiring anyone. Here is how 🧵"
          - "We read a month of tickets, and a third of them asked what one error meant."
          - "So the error now says what to do next. It took an afternoon."
      - posts:
          - "Our best feature this year was a deletion 🧵"
          - "Nobody had opened the reports tab since March, so we took it out. Nobody has asked."
