fastcrawl run https://site.example/ --job members \
    --login https://site.example/login --login-field user=ada --login-field password=env:SITE_PASSWORD \
    --logged-in 'a[href$="/logout"]'
fastcrawl export members --markdown -o pages/
