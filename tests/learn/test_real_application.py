"""`learn` on a real shop, judged by the shop's database."""

import json

import fastcrawl
from support.command import fastcrawl_in_process

PRODUCTS = """SELECT slug || '_' || product.id, title, printf('£%.2f', price), upc, description
    FROM catalogue_product AS product JOIN partner_stockrecord ON product_id = product.id"""


def test_one_product_of_oscar_teaches_all_the_others(oscar, crawl):
    truth = {
        f"{oscar.url}/catalogue/{path}/": dict(zip(("name", "price", "upc", "text"), values, strict=True))
        for path, *values in oscar.sql(PRODUCTS)
    }
    crawl(f"{oscar.url}/catalogue/", *truth, max_depth=0)
    url, values = next(iter(truth.items()))
    typed = [f"{name}={value}" for name, value in values.items()]
    learnt = json.loads(fastcrawl_in_process("learn", "crawl", url, *typed, "--json").stdout)
    records = fastcrawl.Job("crawl").records(select=learnt["select"], each=learnt.get("each"))
    assert {record.url: record.data for record in records if record.url in truth} == truth
