fastcrawl run http://127.0.0.1:8000/ --job shop --rate inf --extract shop.py:book
fastcrawl export shop --items -o books.csv
