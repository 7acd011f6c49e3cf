from datetime import datetime

import scrapy


class Postbacks(scrapy.Spider):
    name = "postbacks"
    start_urls = ["http://shop.example/Meetings.aspx"]

    def parse(self, response):
        for year in response.css("option::text").getall():
            yield self.post_back(response, {"__EVENTTARGET": "ctl00$year", "ctl00$year": year})

    def post_back(self, response, fields):
        return scrapy.FormRequest.from_response(response, formdata=fields, callback=self.parse_meetings)

    def parse_meetings(self, response):
        for row in response.css("tr"):
            title, day = row.css("td::text").getall()
            yield {"title": title, "start": datetime.strptime(day, "%m/%d/%Y")}
        if call := response.css("a::attr(href)").re(r"__doPostBack\('(.*)','(.*)'\)"):
            yield self.post_back(response, {"__EVENTTARGET": call[0], "__EVENTARGUMENT": call[1]})
