# A post about each new article on your blog, with its link in the first reply. Needs OPENROUTER_API_KEY.
id: garden-news
kind: text
accounts: ["x:@acme", "threads:@acme"]

schedule:
  timezone: Europe/Dublin
  posting_times:
    - {time: "12:30 PM", days: weekdays}

content:
  feeds: ["https://example.com/blog/feed.xml"]
  link_in: first_comment
  audience: "People with a small city garden"
  tone: "Friendly and practical"
