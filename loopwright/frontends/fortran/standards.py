"""Which intrinsic procedures each standard has. Under `-std=`, any other name is free for the program's own."""

from __future__ import annotations

import re

_ADDED = {
    1995: r"[acd]?(abs|cos|sin|exp|log|sqrt)|d?(acos|asin|atan2?|tan|cosh|sinh|tanh|dim|sign)|[ad]?(log10|mod|n?int)"
    r"|i(abs|dim|sign|fix|dn?int|a?char|and|e?or|bclr|bits|bset|shftc?)|[ad]?m(ax|in)[01]?|m(ax|in)(val|loc|exponent)"
    r"|a?char|adjust[lr]|aimag|all|allocated|any|associated|bit_size|btest|ceiling|cmplx|conjg|count|cpu_time"
    r"|(c|eo)shift|date_and_time|dble|digits|dot_product|dprod|epsilon|(set_)?exponent|float|floor|fraction|huge|index"
    r"|kind|[lu]bound|len|len_trim|l[gl][et]|logical|matmul|merge|modulo|mvbits|nearest|not|null|(un)?pack|precision"
    r"|present|product|radix|random_(number|seed)|range|real|repeat|reshape|(rr)?spacing|scale|scan|shape|size|sngl"
    r"|selected_(int|real)_kind|spread|sum|system_clock|tiny|transfer|transpose|trim|verify",
    2003: r"command_argument_count|get_(command|command_argument|environment_variable)|extends_type_of|same_type_as"
    r"|is_iostat_(end|eor)|move_alloc|new_line|selected_char_kind",
    2008: r"a(cos|sin|tan)h|bessel_[jy][01n]|erf|erfc|erfc_scaled|(log_)?gamma|hypot|norm2|b[gl][et]|dshift[lr]"
    r"|i(all|any|parity)|parity|(lead|trail)z|pop(cnt|par)|mask[lr]|merge_bits|shift[alr]|findloc|is_contiguous"
    r"|storage_size|execute_command_line|atomic_(define|ref)|this_image|num_images|image_index|[lu]cobound",
    2018: r"co_.*|atomic_.*|coshape|event_query|(failed|stopped)_images|image_status|get_team|team_number"
    r"|out_of_range|random_init|rank|reduce",
    2023: r"a?(sin|cos|tan)(d|pi)|atan2(d|pi)|selected_logical_kind",
}


def has_intrinsic(standard: int, name: str) -> bool:
    """`name` is that of an intrinsic procedure of some standard, or of gfortran's."""
    return any(re.fullmatch(names, name) for year, names in _ADDED.items() if year <= standard)
