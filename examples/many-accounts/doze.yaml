id: doze
status: live
posting_mode: auto
accounts: [group:us, group:de, group:mx]
schedule:
  timezone: America/New_York
  posting_times: [{time: "12:30"}, {time: "20:30"}]
  jitter_minutes: 10
images: {collection: us}
look: {style: [outline, card]}
content:
  topic: "Small habits for better sleep, from the makers of the Doze app"
  slides: 4
  call_to_action: ["Doze plans your night", "Save this for tonight"]
  hashtags: [["#sleep", "#habits"], ["#bedtime"]]
overrides:
  group:de:
    timezone: Europe/Berlin
    language: German
    images: {collection: de}
    call_to_action: ["Doze plant deine Nacht", "Merk dir das für heute Abend"]
    hashtags: [["#schlaf"], ["#abendroutine"]]
  group:mx:
    timezone: America/Mexico_City
    language: Mexican Spanish
    images: {collection: mx}
    call_to_action: ["Doze planea tu noche", "Guárdalo para esta noche"]
    hashtags: [["#dormir"], ["#rutinadenoche"]]
