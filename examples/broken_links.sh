fastcrawl run https://site.example/ --job audit --check-links
fastcrawl export audit --links --broken -o broken.csv
fastcrawl report audit
