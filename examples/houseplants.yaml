# Model-written slideshows over your photos. Needs OPENROUTER_API_KEY and: slotcast collection add plants FOLDER
id: houseplants
name: Houseplant care
kind: slideshow
posting_mode: review
generation_lead_minutes: 240
accounts: ["tiktok:@acme", "instagram:@acme"]
recycle_after_days: 45

schedule:
  timezone: Europe/London
  jitter_minutes: 15
  min_gap_minutes: 240
  posting_times:
    - time: 8am
      days: Mon-Fri
    - time: 6.30 pm
      days: [Tue, Thu, Sunday]
  blackout_dates: [2027-12-25]

images:
  collection: plants

look:
  style: light-box

content:
  topic: "Keeping houseplants alive in a small flat"
  audience: "Renters who have killed a plant or two"
  tone: "Friendly and practical, never smug"
  banned_phrases: ["game changer", "plant parent"]
  facts:
    - "Most houseplants need less water in winter, when they grow slowly."
    - "A pot with no drainage hole keeps roots wet, which rots them."
  slides: {min: 5, max: 7}
  hooks:
    - "What your {plant} wishes you knew"
    - "Your {plant} in {month}: a checklist"
    - "I nearly killed my {plant}. This saved it."
  variables:
    plant: [monstera, pothos, snake plant, peace lily]
  call_to_action: "Follow for one plant fix a day"
  hashtags: ["#houseplants", "#plantcare"]
  hashtag_count: 4

options:
  tiktok:
    ai_generated: true
