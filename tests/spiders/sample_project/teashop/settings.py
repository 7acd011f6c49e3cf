BOT_NAME = "teashop"
SPIDER_MODULES = ["teashop.spiders"]
NEWSPIDER_MODULE = "teashop.spiders"
ADDONS = {}

ROBOTSTXT_OBEY = True
CONCURRENT_REQUESTS_PER_DOMAIN = 2
FEED_EXPORT_ENCODING = "utf-8"
ITEM_PIPELINES = {"teashop.pipelines.Database": 800, "teashop.pipelines.MinimumPrice": 300}

MINIMUM_PRICE = 3
