"""The names that people and patent databases give to columns.

Names are written without case, spaces or punctuation, and a last word `no`, `num` or `#` as `number`.
Within a field the preferred name comes first.
"""

NAMES = {
    "id": """id publicationnumber patentnumber displaykey patentid publicationid documentnumber
        documentid docid docnumber pubnumber pubnbr publnnr patnumber grantnumber uspatentnumber patent
        uspatent patents patentnumbers publicationnumbers publication pn number numbers lensid
        patnum pgpubid basicpatentnumber representativepublication representativepublicationnumber
        standardizedpublicationnumbers familypublicationdetails publicationdetails applicationid""",
    "country": """jurisdiction authority publnauth patentoffice publicationcountry
        publicationcountrycode""",
    "title": "title inventiontitle patenttitle titleofinvention titleoftheinvention applntitle ti",
    "abstract": "abstract patentabstract applnabstract applicationabstract ab",
    "claims": "claims claim patentclaims claimtxt independentclaims firstclaim",
    "description": "description detaileddescription fulldescription patentdescription specification",
    "kind": "kind kindcode wipokind publicationkindcode publnkind",
    "application_number": "applicationnumber applicationnumbers appnumber applnnr serialnumber",
    "priority_date": """prioritydate earliestprioritydate earliestpriority prioritydateearliest
        prioritydates prioritiesdata earliestfilingdate""",
    "filing_date": """filingdate applicationdate filingcreationdate filed datefiled applnfilingdate
        dateofapplication dateoffiling earliestapplicationdate fdate""",
    "publication_date": """publicationdate published datepublished grantdate patentdate issuedate
        publicationdates dateofpublication publisheddate publndate patentissuedate
        earliestpublicationdate earliestpublication idate""",
    "publication_year": "publicationyear",
    "cpc": """maincpc maincpclabel cpc cpcclassifications cpcclassification cpccodes cpccode cpcs
        cpclabels cpcgroup cooperativepatentclassification cooperativepatentclassificationcpc
        cooperativeclassification cpccooperativeclassification""",
    "ipc": """mainipc mainipcrlabel ipc ipcrclassifications ipcclassifications ipcclassification ipcr
        ipccodes ipccode ipcrlabels internationalclassification internationalpatentclassification
        internationalpatentclassificationipc ipcinternationalclassification ip""",
    "owners": """owners owner currentowners currentowner currentassignees currentassignee assignees
        assignee assigneename assigneenames patentassignees patentassignee assigneeharmonized
        assigneeorganization disambigassigneeorganization assigneestandardized assigneeapplicant
        originalassignees originalassignee applicants applicant applicantname applicantnames
        applicantassignee ae""",
    "family": """familyid familynumber patentfamilyid docdbfamilyid docdbfamilynumber simplefamilyid
        simplefamilynumber inpadocfamilyid inpadocfamilynumber extendedfamilyid fampatfamilynumber
        questeluniquefamilyidfan familyaccessionnumber dwpiaccessionnumber simplefamilymembers
        inpadocfamilymembers""",
    "split": "",
    "claim_number": "claimsequence claimnumber",
    "code_number": "cpcsequence",
}

QUALIFIERS = ("english", "en", "text", "localized", "current", "original", "language", "dwpi")
"""Words that leave a name's meaning as it is, as in `Title - DWPI`. The earlier is preferred."""

ABBREVIATIONS = {"dt": "date", "nr": "number", "nbr": "number", "prio": "priority", "abs": "abstract"}
ABBREVIATIONS |= {"pub": "publication", "publ": "publication", "pat": "patent", "desc": "description"}
ABBREVIATIONS |= dict.fromkeys(("app", "appl", "appln"), "application")
ABBREVIATIONS |= dict.fromkeys(("class", "classes", "codes", "symbol", "symbols"), "code")

SOMEONES_COUNTRY = ("countrycode", "country")
"""The patent office in some tables, and in others where the inventor or the owner lives."""

US_NUMBERS = ("patentnumber", "patentid", "patnumber", "patnum", "uspatentnumber", "patent", "uspatent")
"""What tables that hold only US patents call their number."""

PATENTSVIEW = (
    *("patent_title", "patent_abstract", "claim_text", "description_text"),
    *("cpc_sequence", "series_code"),
)
"""Beside `patent_id`, one of these marks a table of all US patents."""
