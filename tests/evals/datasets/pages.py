from html.parser import HTMLParser


def case(message, **expect):
    return {"input": {"message": message}} | ({"expect": expect} if expect else {})


def dataset(*cases, name="orders"):
    return {"kind": "Dataset", "name": name, "cases": list(cases)}


class _Values(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.name = {}, None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.name = attrs.get("name", self.name)
        if tag == "input" and (attrs.get("type") != "checkbox" or "checked" in attrs):
            self.values[self.name] = attrs.get("value", "on" if "checked" in attrs else "")
        elif tag == "option" and "selected" in attrs:
            self.values[self.name] = attrs["value"]

    def handle_data(self, data):
        if self.lasttag == "textarea":
            self.values.setdefault(self.name, data.removeprefix("\n").replace("\n", "\r\n"))


def filled(browser, url):
    """What a browser would send of the page's form."""
    reader = _Values()
    reader.feed(browser.get(url).text)
    return reader.values


def submit(browser, url, changes):
    return browser.post(url, filled(browser, url) | changes, follow=True)
