fastcrawl export companies --items --extract addresses.py:addresses -o addresses.csv
