fastcrawl status site --patterns
fastcrawl remove site '/private/' --dry-run
fastcrawl remove site '/private/'
fastcrawl verify site
