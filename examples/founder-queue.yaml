# A queue: posting times that wait for your own posts. It writes nothing itself, and an empty slot passes quietly.
#
#   slotcast post add --next-slot founder-queue --text "We shipped exports today."
#   slotcast post add --next-slot founder-queue --top --text "The outage is over. Here is what happened."
#   slotcast post add --next-slot founder-queue --evergreen 60 --text "Our pricing fits in one sentence."
#   slotcast queue show founder-queue
id: founder-queue
name: Founder queue
accounts: ["x:@acme", "threads:@acme"]

schedule:
  timezone: Europe/London
  posting_times:
    - time: "08:30"
      days: weekdays
    - time: "17:00"
      days: [tue, thu]

content:
  queue: {}
