"""English function words, which are neither a phrase's end nor a kind of anything."""

# A dataset's phrases depend on these and on their order.
_LISTED = """
the of and in to a an for on at by with from as or is are was were be been being has have had do
does did not it its he she his her they their them we you this that these those which who than such
but would could should can also there s t
"""
FUNCTION_WORDS = _LISTED.split()
