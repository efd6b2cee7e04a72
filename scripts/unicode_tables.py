"""Prints src/text/unicode/tables.inc, by asking Hugging Face's tokenizers about each character.

The parts of that library follow different versions of Unicode: BERT's classes version 8, the normal forms version 9,
regular expressions version 16, and digits and case version 17. Run this with Debian 12's utf8proc and Python 3.11.
"""

import ctypes
import textwrap
import unicodedata
from collections.abc import Callable, Iterable

import tokenizers
from tokenizers import normalizers, pre_tokenizers

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
CATEGORIES = ["Lu", "Ll", "Lm", "Lo", "Mn", "Mc", "Nd", "Nl", "No", "Pd", "Ps", "Pe", "Po", "Sm", "Sc", "So", "Cf"]
SCRIPTS = ["Latin", "Greek", "Cyrillic", "Armenian", "Georgian", "Arabic", "Hebrew", "Devanagari", "Bengali", "Tamil"]
SCRIPTS += ["Thai", "Lao", "Khmer", "Myanmar", "Tibetan", "Hangul", "Hiragana", "Katakana", "Bopomofo", "Han"]
UTF8PROC = ctypes.CDLL("libutf8proc.so.2")
UTF8PROC.utf8proc_NFKD.restype = ctypes.c_char_p


def ranges(characters: Iterable[str]) -> list[list[int]]:
    found: list[list[int]] = []
    for code in sorted(map(ord, characters)):
        if found and found[-1][1] == code - 1:
            found[-1][1] = code
        else:
            found.append([code, code])
    return found


def print_table(comment: str, declaration: str, rows: Iterable[str]) -> None:
    body = textwrap.fill(" ".join(f"{{{row}}}," for row in rows), 120, initial_indent="  ", subsequent_indent="  ")
    print(f"\n// {comment}\nconstexpr {declaration}[] = {{\n{body}\n}};")


def print_class(comment: str, name: str, holds: Callable[[str], bool]) -> None:
    print_table(comment, f"CodeRange {name}", (f"{a:#x},{b:#x}" for a, b in ranges(filter(holds, CHARACTERS))))


def removed_by(normalizer: normalizers.Normalizer) -> Callable[[str], bool]:
    return lambda character: bool(normalizer.normalize_str(character) == "")


def isolated_by(splitter: pre_tokenizers.PreTokenizer) -> Callable[[str], bool]:
    return lambda character: len(splitter.pre_tokenize_str(f"a{character}a")) == 3


def has_newer_normal_form(character: str, nfkd: normalizers.Normalizer = normalizers.NFKD()) -> bool:  # noqa: B008
    # The marks on both sides, of the highest and the lowest combining class, show whether the character is reordered.
    text = f"a\u0345{character}\u0334"
    is_different = nfkd.normalize_str(text).encode() != UTF8PROC.utf8proc_NFKD(text.encode())
    return character == "\U00011930" or (character != "\0" and is_different)  # that one composes with a letter


def named_ranges(name: str, characters: list[str]) -> list[str]:
    holds = removed_by(normalizers.Replace(tokenizers.Regex(rf"\p{{{name}}}"), ""))
    return [f'{{{a:#x},{b:#x}}},"{name}"' for a, b in ranges(filter(holds, characters))]


def main() -> None:
    assert unicodedata.unidata_version == "14.0.0", "PCRE2 10.42 has Unicode 14"
    print(f"// Written by scripts/unicode_tables.py, from the answers of tokenizers {tokenizers.__version__}.")
    print("// clang-format off")
    bert = normalizers.BertNormalizer
    print_class("What BERT's normalizer deletes.", "control_codes", removed_by(bert(True, False, False, False)))
    print_class("The marks that it strips as accents.", "accent_codes", removed_by(bert(False, False, True, False)))
    print_class("The marks that StripAccents deletes.", "mark_codes", removed_by(normalizers.StripAccents()))
    spacer = bert(False, True, False, False)
    print_class("The ideographs that BERT sets apart.", "ideograph_codes", lambda c: len(spacer.normalize_str(c)) == 3)
    print_class("Punctuation.", "punctuation_codes", isolated_by(pre_tokenizers.BertPreTokenizer()))
    print_class("Digits and other numbers.", "number_codes", isolated_by(pre_tokenizers.Digits(True)))
    print_class("Characters that the normal forms do not know yet.", "unnormalized_codes", has_newer_normal_form)

    lower = {c: normalizers.Lowercase().normalize_str(c) for c in CHARACTERS if c != "\u0130"}
    newer = [c for c in lower if lower[c] != chr(UTF8PROC.utf8proc_tolower(ord(c)))]
    rows = (f"{ord(c):#x},{ord(lower[c]):#x}" for c in newer)
    print_table("Capitals that are newer than Unicode 15.", "CasePair newer_capitals", rows)

    unassigned = [c for c in CHARACTERS if unicodedata.category(c) == "Cn"]
    rows = (row for name in CATEGORIES for row in named_ranges(name, unassigned))
    print_table("Characters that are newer than Unicode 14.", "NamedRange newer_categories", rows)
    rows = (row for name in SCRIPTS for row in named_ranges(name, unassigned))
    print_table("The same characters, by script.", "NamedRange newer_scripts", rows)
    names = (f'"{name}"' for name in SCRIPTS)
    print_table("The scripts that this table covers.", "std::string_view known_scripts", names)


if __name__ == "__main__":
    main()
