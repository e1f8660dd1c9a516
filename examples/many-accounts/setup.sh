#!/bin/bash -e
# Three TikTok and three Instagram accounts in each of three countries. Run it from this folder.
for country in us de mx; do
  slotcast account set {tiktok,instagram}:@doze.$country{,.tips,.nights} --group $country
  slotcast collection add $country photos/$country
done
slotcast account set instagram:@doze.{us,de,mx}{,.tips,.nights} --daily-cap 1
slotcast account set tiktok:@doze.{us,de,mx}.{tips,nights} --ramp 21
slotcast automation apply doze.yaml
