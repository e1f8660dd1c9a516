# Text posts in your own words, for X and Threads.
id: studio-notes
name: Studio notes
kind: text
posting_mode: review
accounts: ["x:@acme", "threads:@acme"]
recycle_after_days: 90

schedule:
  timezone: America/New_York
  jitter_minutes: 10
  posting_times:
    - time: "9:15 AM"
      days: weekdays

options:
  threads:
    topic: Design

content:
  scripts:
    - posts:
        - "When a client asks for a bigger logo, they usually mean that something else is too loud."
    - posts:
        - |
          Our brief fits on one page:

          Who is it for?
          What should they do next?
          What may we leave out?
      first_comment: "The template is free: https://example.com/brief"
    # Several posts make a thread, which through PostFast stays a draft for you to post.
    - posts:
        - "We stopped showing clients three options. Here is what changed."
        - "With three, the meeting was about taste. With one, it is about whether the thing works."
        - "We still draw the other two. They just don't leave the studio."
