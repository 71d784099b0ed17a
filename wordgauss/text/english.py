"""Lists of English words."""

# A phrase never starts or ends with one of these, and none is a kind of anything.
# A dataset's phrases depend on these and on their order.
_FUNCTION_WORDS = """
the of and in to a an for on at by with from as or is are was were be been being has have had do
does did not it its he she his her they their them we you this that these those which who than such
but would could should can also there s t
"""
FUNCTION_WORDS = _FUNCTION_WORDS.split()

# Nor is any of these a kind of anything.
_QUANTIFIERS = "all any both each many more most much other some something nothing what whose"
QUANTIFIERS = _QUANTIFIERS.split()

# A page does not suggest starting from these, nor from their neighbours.
_SENSITIVE = """
sex sexual sexually porn pornography rape raped penis vagina anal nude erotic prostitution incest
fuck fucking shit bitch nigger negro faggot slut whore suicide murder torture genocide nazi hitler
"""
SENSITIVE_WORDS = frozenset(_SENSITIVE.split())
