"""Pronunciations, in the ARPAbet."""

#: The English digits, with "oh". As triphones they make 99 states, silence included.
DIGIT_LEXICON = {
    "zero": "z ih r ow",
    "oh": "ow",
    "one": "w ah n",
    "two": "t uw",
    "three": "th r iy",
    "four": "f ao r",
    "five": "f ay v",
    "six": "s ih k s",
    "seven": "s eh v ah n",
    "eight": "ey t",
    "nine": "n ay n",
}
