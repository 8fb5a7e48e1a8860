"""One program, written out node by node before and after floating, so that tests can name its nodes.

x = @a guard (p0 < 1); @a = 1 state(x); y = @a;
if (p0 < 1) { call[a](x); y = x; }
z = @a;
do { @b = y; z = z + @b; } while (p0 < 1);
return z + @b;
"""

from oracles.graph import Graph
from tests.oracles.samples import extended, written


def fixed() -> Graph:
    return written("""
        0 start next=1
        1 read location=a inputs=30 guard=34 next=2
        2 write location=a inputs=30,31 state=35 next=3
        3 read location=a inputs=30 next=4
        4 if inputs=33 next=5,8
        5 begin next=6
        6 call kills=a inputs=1 next=7
        7 end
        8 begin next=9
        9 end
        10 merge ends=7,9 next=11
        11 read location=a inputs=30 next=12
        12 end
        13 loop_begin ends=12,18 next=14
        14 write location=b inputs=30,36 next=15
        15 read location=b inputs=30 next=16
        16 if inputs=33 next=17,19
        17 begin next=18
        18 loop_end
        19 loop_exit loop=13 next=20
        20 read location=b inputs=30 next=21
        21 return inputs=40
        30 const value=0
        31 const value=1
        32 param index=0
        33 less inputs=32,31
        34 guard inputs=33 anchor=0
        35 frame_state inputs=1,2
        36 phi merge=10 inputs=1,3
        37 phi merge=13 inputs=11,38
        38 add inputs=37,15
        39 proxy exit=19 inputs=38
        40 add inputs=39,20
    """)


def floated() -> Graph:
    return extended(
        fixed(),
        """
        0 start next=22
        22 anchor inputs=34 next=2
        2 write location=a inputs=30,31 state=35 last_access=0 next=4
        10 merge ends=7,9 next=12
        14 write location=b inputs=30,36 last_access=51 next=16
        19 loop_exit loop=13 next=21
        1 floating_read location=a inputs=30 guard=34 last_access=0 replaces=1
        3 floating_read location=a inputs=30 last_access=2 replaces=3
        11 floating_read location=a inputs=30 last_access=50 replaces=11
        15 floating_read location=b inputs=30 last_access=14 replaces=15
        20 floating_read location=b inputs=30 last_access=52 replaces=20
        50 memory_phi merge=10 location=a inputs=6,2
        51 memory_phi merge=13 location=b inputs=0,14
        52 memory_proxy exit=19 location=b inputs=14
        """,
    )


def schedule() -> dict[int, list[int]]:
    return {
        0: [0, 32, 33, 34, 22, 1, 2, 3, 4],
        5: [5, 6, 7],
        8: [8, 9],
        10: [10, 11, 12],
        13: [13, 14, 15, 38, 16],
        17: [17, 18],
        19: [19, 20, 40, 21],
    }
