# Slideshows in your own words, on plain backgrounds. They need no photos and no model.
# Put in your own account and zone, then: slotcast automation apply examples/sleep-tips.yaml
id: sleep-tips
name: Sleep tips
kind: slideshow
posting_mode: review
accounts: ["tiktok:@acme"]

schedule:
  timezone: Asia/Singapore
  posting_times:
    - time: "11:00 AM"
      days: [Mon, Wed, Fri]
    - time: "7:30 PM"
      days: [Tue, Thu]

content:
  scripts:
    - title: "4 habits that fixed my sleep"
      slides:
        - "4 boring habits that fixed my sleep"
        - "The same alarm every day, even on Sunday"
        - "Daylight before the first coffee"
        - "No caffeine after lunch"
        - "The phone charges in the kitchen"
        - "Pick one. Start tonight."
      caption: "None of them cost a thing. Which one is hardest for you? #sleep #habits"
    - title: "Awake at 3 a.m.?"
      slides:
        - "Wide awake at 3 a.m.? Stop trying."
        - "Turn the clock to the wall"
        - "Get up and sit somewhere dim"
        - "Read something you have read before"
        - "Go back only when your eyes feel heavy"
      caption: "Save this for the next long night. #sleep #insomnia"
    - title: "Make your bedroom a cave"
      slides:
        - "Your bedroom should feel like a cave"
        - "Cool: a warm duvet in a cold room"
        - "Dark: tape over every little light"
        - "Quiet: a fan hides the street"
        - "Which one is your room missing?"
      caption: "Three fixes, one evening. #sleep #bedroom"
    - title: "A 20-minute wind-down"
      slides:
        - "The 20 minutes that decide my night"
        - "Write tomorrow's list, so my head can drop it"
        - "Big light off, one lamp on"
        - "A warm shower"
        - "Ten pages of a paper book"
      caption: "Same order every night. That is the whole trick. #sleep #nightroutine"
    - title: "After a bad night"
      slides:
        - "Slept badly? Don't make it two nights."
        - "Get up at your usual time anyway"
        - "Walk outside before noon"
        - "Keep any nap short and early"
        - "Go to bed when sleepy, not when bored"
      caption: "Send this to someone who is yawning. #sleep #energy"
