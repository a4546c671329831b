"""What the stand-in portal holds, and its JSON answers, shaped like the recorded ones."""

import re
from collections import defaultdict
from datetime import date

from tests.portal_documents import application_xml, grant_aps, grant_xml, zipped

QUERY_CAP = 10_000
NO_MATCH = {
    "code": "404",
    "message": "Not Found",
    "detailedMessage": "No matching records found, refine your search criteria and try again",
    "requestIdentifier": "synthetic",
}
BAD_REQUEST = 400, {"code": 400, "error": "Bad Request"}


class Catalogue:
    def __init__(self, url):
        self.files_url = f"{url}/datasets/products/files"
        self.records = {}
        self.files = {}
        self.listings = defaultdict(dict)
        self.largest_page = 100
        """A longer page gets 413."""
        self.listing_page = None

    def publish(self, grants, revision=0):
        """Bring out the weekly files of these grants, their own files and their search records."""
        weeks, application_weeks = defaultdict(list), defaultdict(list)
        for grant in grants:
            weeks[grant.granted].append(grant)
            if grant.published:
                application_weeks[grant.published].append(grant)
            if grant.filed >= date(2001, 1, 1) and not revision:
                self.records[grant.application] = self._record(grant)
        ending = f"_r{revision}" if revision else ""
        for day, week in weeks.items():
            if day.year < 2002:
                name = f"pftaps{day:%Y%m%d}_wk{day.isocalendar().week:02d}"
                content = b"HHHHHT APS1\n" + b"".join(map(grant_aps, week))
                self._list("PTGRAPS", day, f"{name}.zip", zipped(f"{name}.txt", content))
            else:
                name, content = f"ipg{day:%y%m%d}{ending}", b"".join(map(grant_xml, week))
                self._list("PTGRXML", day, f"{name}.zip", zipped(f"{name}.xml", content))
        for day, week in application_weeks.items():
            name, content = f"ipa{day:%y%m%d}", b"".join(map(application_xml, week))
            self._list("APPXML", day, f"{name}.zip", zipped(f"{name}.xml", content))
        self._list("PTGRXML", date(2022, 7, 6), "us-patent-grant-v47-2022-02-17.dtd", b"", "Document")

    def publish_tables(self, folder, day=date(2024, 12, 31)):
        """Bring out the zips in `folder` as PatentsView's tables and the fee events."""
        products = {"g_": "PVGPATDIS", "pg": "PVPGPUBDIS", "Ma": "PTMNFEE2"}
        for path in folder.glob("*.zip"):
            yearly = re.search(r"_\d{4}\.tsv", path.name)
            self._list(
                "PVGPATTXT" if yearly else products[path.name[:2]], day, path.name, path.read_bytes()
            )

    def search(self, body):
        """Parameters that it does not know are ignored, as the real service is reported to do."""
        found = list(self.records.values())
        if query := body.get("q"):
            if not (parts := re.fullmatch(r"([\w.]+):\(?(\w+(?: OR \w+)*)\)?", query)):
                return BAD_REQUEST
            values = set(parts[2].split(" OR "))
            found = [record for record in found if _value(record, parts[1]) in values]
        for span in body.get("rangeFilters", ()):
            low, high = span["valueFrom"], span["valueTo"]
            found = [record for record in found if low <= _value(record, span["field"]) <= high]
        for rule in body.get("sort", ())[::-1]:
            found.sort(key=lambda r, f=rule["field"]: _value(r, f), reverse=rule["order"] == "desc")
        paging = {"offset": 0, "limit": 25} | body.get("pagination", {})
        offset, limit = paging["offset"], paging["limit"]
        if limit > 100 or offset + limit > QUERY_CAP:
            return BAD_REQUEST
        if not (page := found[offset : offset + limit]):
            return 404, NO_MATCH
        if len(page) > self.largest_page:
            return 413, {"code": 413, "message": "Payload Too Large"}
        bag = [_project(record, body.get("fields")) for record in page]
        return 200, {"count": len(found), "patentFileWrapperDataBag": bag, "requestIdentifier": "x"}

    def product(self, name, query):
        first, last = query.get("fileDataFromDate", ""), query.get("fileDataToDate", "9")
        files = [
            file
            for _, file in sorted(self.listings[name].items(), reverse=True)
            if file["fileTypeText"] != "Data" or first <= file["fileDataFromDate"] <= last
        ]
        page = files[int(query.get("offset", 0)) :][: self.listing_page]
        bag = {"productFileBag": {"count": len(files), "fileDataBag": page}} if files else {}
        return 200, {"count": 1, "bulkDataProductBag": [{"productIdentifier": name, **bag}]}

    def _list(self, product, day, name, content, kind="Data"):
        self.files[name] = content
        self.listings[product][name] = {
            "fileName": name,
            "fileSize": len(content),
            "fileDataFromDate": str(day),
            "fileDataToDate": str(day),
            "fileTypeText": kind,
            "fileDownloadURI": f"{self.files_url}/{product}/{day.year}/{name}",
        }

    def _record(self, grant):
        meta = {
            "inventionTitle": "SYNTHETIC",
            "patentNumber": grant.number,
            "filingDate": str(grant.filed),
            "grantDate": str(grant.granted),
            "cpcClassificationBag": [grant.cpc, "Y02E  60/10"] if grant.cpc else [],
        }
        record = {"applicationNumberText": grant.application, "applicationMetaData": meta}
        if grant.own_file:
            name, week = f"{grant.application}_{grant.number}.xml", f"ipg{grant.granted:%y%m%d}"
            record["grantDocumentMetaData"] = self._block("PTGRXML", week, name, grant_xml(grant))
        if grant.published:
            meta["earliestPublicationNumber"] = f"US{grant.publication}A1"
            meta["earliestPublicationDate"] = str(grant.published)
            name, week = f"{grant.application}_{grant.publication}.xml", f"ipa{grant.published:%y%m%d}"
            record["pgpubDocumentMetaData"] = self._block("APPXML", week, name, application_xml(grant))
        return record

    def _block(self, product, week, name, content):
        self.files[name] = content
        return {
            "productIdentifier": product,
            "zipFileName": f"{week}.zip",
            "xmlFileName": name,
            "fileLocationURI": f"{self.files_url}/{product}-SPLT/20{week[3:5]}/{week}/{name}",
        }


def _value(record, field):
    block, _, name = field.rpartition(".")
    return (record.get(block, {}) if block else record).get(name, "")


def _project(record, fields):
    projected = {}
    for field in fields or record:
        block, _, name = field.rpartition(".")
        if value := _value(record, field):
            (projected.setdefault(block, {}) if block else projected)[name] = value
    return projected
