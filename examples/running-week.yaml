# Each week's slideshows are planned and written ahead, for you to approve in one sitting. Needs OPENROUTER_API_KEY.
id: running-week
accounts: ["instagram:@acme"]

schedule:
  timezone: America/Chicago
  posting_times:
    - {time: "6:30 AM", days: [Mon, Tue, Thu, Sat]}

content:
  themes:
    - "Getting out of the door on a bad day"
    - "Staying free of injury"
    - "Training for a first race"
  audience: "People in their first year of running"
  tone: "Encouraging, never preachy"
  hashtags: ["#running", "#beginnerrunner"]
