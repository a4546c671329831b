"""Small invented documents in each USPTO format."""

import io

from msabert.pipeline.sources.formats.weekly_file import read_weekly

CLAIM = "<claim><claim-text>1. A kettle.</claim-text></claim>"


def grant(number="09000001", front="", description="<p>It boils.</p>", claims=CLAIM, doctype="[ ]"):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE us-patent-grant SYSTEM "us-patent-grant-v45-2014-04-03.dtd" {doctype}>
<us-patent-grant dtd-version="v4.5 2014-04-03"><us-bibliographic-data-grant>
<publication-reference><document-id><doc-number>{number}</doc-number><kind>B2</kind>
<date>20150407</date></document-id></publication-reference>
<application-reference><document-id><doc-number>13123456</doc-number><date>20120229</date>
</document-id></application-reference>{front}
<invention-title>Kettle for H<sub>2</sub>O</invention-title></us-bibliographic-data-grant>
<abstract><p>A quiet kettle.</p></abstract><description>{description}</description>
<us-claim-statement>We claim:</us-claim-statement><claims>{claims}</claims></us-patent-grant>
"""


def st32(number="06200001", text="It boils.", sgml=False):
    start = (
        '<!DOCTYPE PATDOC PUBLIC "-//USPTO//DTD ST.32 US PATENT GRANT V2.4 2000-09-20//EN" []>'
        if sgml
        else '<?xml version="1.0" encoding="UTF-8"?>\n<!doctype PATDOC SYSTEM "ST32.dtd" []>'
    )
    empty = "<CITED-BY-EXAMINER><EMI ID=E1>" if sgml else "<CITED-BY-EXAMINER/>"
    return f"""{start}
<PATDOC><SDOBI><B100><B110><DNUM><PDAT>{number}</PDAT></DNUM></B110><B130><PDAT>B1</PDAT></B130></B100>
<B500><B510><B511><PDAT>A47J 2721</PDAT></B511><B516><PDAT>7</PDAT></B516></B510>
<B540><STEXT><PDAT>Kettle</PDAT></STEXT></B540><B560>{empty}</B560></B500></SDOBI>
<SDODE><PARA><PTEXT><PDAT>{text}</PDAT></PTEXT></PARA></SDODE>
<SDOCL><H><STEXT><PDAT>I claim:</PDAT></STEXT></H><CL><CLM><PARA><PTEXT><PDAT>1. A kettle with</PDAT>
</PTEXT></PARA><CLMSTEP><PTEXT><PDAT>a lid.</PDAT></PTEXT></CLMSTEP></CLM></CL></SDOCL></PATDOC>
"""


def application_2001(text="It boils."):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<patent-application-publication><subdoc-bibliographic-information>
<document-id><doc-number>20010000007</doc-number><kind-code>A1</kind-code></document-id>
<technical-information><title-of-invention>Kettle</title-of-invention></technical-information>
</subdoc-bibliographic-information>
<subdoc-description><paragraph><number>&lsqb;0001&rsqb;</number> {text}</paragraph></subdoc-description>
<subdoc-claims><heading>I claim:</heading><claim><claim-text>2. The kettle of <dependent-claim-reference
><claim-text>claim 1</claim-text></dependent-claim-reference>, in steel.</claim-text></claim>
</subdoc-claims></patent-application-publication>
"""


def aps(number="042000017", text="It boils.", claims="CLMS\nSTM  I claim:\nNUM  1.\nPAR  1. A kettle."):
    return f"""PATN

WKU  {number}
SRC  5
APN  900001&
APD  19780426
TTL  Kettle with
      a lid
ISD  19800429
CLAS
ICL  A47J 2721
ICL  219438
UREF
ISD  19510200
PRIR
APD  19770426
APN  7712345
BSUM
PAC  SUMMARY
PAR  {text}
{claims}
"""


def read(*documents, encoding="utf-8"):
    return list(read_weekly("".join(documents).encode(encoding), io.BytesIO(), "week"))
