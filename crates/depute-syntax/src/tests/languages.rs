use super::check;

#[test]
fn python_aliases_are_followed_across_files() {
    check(
        "parse",
        r#"
--- src/app/dates.py
def parse(text):  @definition
    """Call parse(text) for a date."""  @string
--- src/app/compat.py
from .dates import (
    parse as to_date,  @import
)
again = to_date  @other
--- src/app/__init__.py
from .compat import *
from . import compat
--- main.py
import app.compat as c
import app.compat
from app import again as third  @import
# parse(x)  @comment
c.to_date(1)  @call
app.compat.again(1)  @call
third(1)  @call
print(f"{third(1)} and")  @call
x = [*third(1)]  @call
class Reader:
    def __init__(self):
        self.read = third  @other
    def run(self):
        self.read(1)  @call
try:
    from app.dates import parse as fast  @import
except ImportError:
    fast = None
fast(1)  @call
"#,
    );
}

#[test]
fn python_aliases_hold_only_where_they_are_bound() {
    check(
        "parse",
        r#"
--- a.py
from dates import parse as p  @import
def shadowed(p):
    p()
def keyword():
    f(p=1)
    other.p()
    [p() for p in fs]
    p.cache_clear()  @other
def local():
    q = p  @other
    q()  @call
    q = len
    q()
def elsewhere():
    q()
--- b.py
from other import p
p()
--- other.py
def p(): pass
--- cycle.py
from cycle import p
from cycle import *
p()
"#,
    );
}

#[test]
fn javascript_and_typescript() {
    check(
        "parse",
        r#"
--- src/dates.ts
export function parse(text: string) {}  @definition
export default parse;  @other
--- src/index.ts
export { parse as toDate } from "./dates.js";  @import
--- src/all.ts
export * from "./index";
export * as ns from ".";
--- src/view.tsx
import Any from "./dates";  @import
import * as all from "@/all";
import { toDate as t, ns } from "./all";  @import
const a = <Any x={1} />;  @call
all.toDate<string>("x");  @call
ns.toDate?.("x");  @call
async function f() { await t<number>("x"); }  @call
function g({ t }: Props) { t(); }
[1].map((t) => t());
const s = `parse ${1}`;  @string
const u = `${t(1)}`;  @call
--- lib/old.js
const { toDate: legacy } = require("../src");  @import
module.exports = { read: legacy };  @other
exports.also = legacy;  @other
--- lib/user.jsx
const old = require("./old");
old.read();  @call
const also = require("./old").also;  @import
new also();  @call
let late;
if (x) { late = also; }  @other
late();  @call
read();
toDate();
"#,
    );
}

#[test]
fn rust() {
    check(
        "parse",
        r#"
--- my-lib/src/lib.rs
mod dates;
pub mod compat;
pub use dates::parse as read;  @import
--- my-lib/src/dates.rs
/// Use `parse()`.  @comment
pub fn parse() {}  @definition
--- my-lib/src/compat.rs
pub use crate::dates::{self, parse as to_date};  @import
mod tests {
    use std::fmt::*;
    use super::*;
    fn t() {
        assert_eq!(to_date(1), 2);  @call
        assert!(dates::parse::<Vec<u8>>(1));  @call
        println!("parse(1)");  @string
        vec![to_date];  @other
        super::super::read();  @call
    }
}
--- app/src/main.rs
use my_lib::compat as c;
use my_lib::*;
fn main() {
    c::to_date::<u8>();  @call
    let f = read;  @other
    let f = f();  @call
    f();
    to_date();
    file.read();
    match x { Some(read) => read(), None => {} }
}
"#,
    );
}

#[test]
fn go() {
    check(
        "Parse",
        r#"
--- dates/dates.go
package dates
func Parse(s string) {}  @definition
--- dates/compat.go
package dates
var ToDate = Parse  @other
--- dates/same.go
package dates
func same() { ToDate("x") }  @call
func shadow(ToDate func()) { ToDate() }
--- main.go
package main
import (
    d "example.com/m/dates"
    "example.com/m/other"
)
func main() {
    f := d.ToDate  @other
    defer f("x")  @call
    other.ToDate("x")
    x := d.Parse[int]("x")  @call
    y := d.Parse[int, string](x, 2)  @call
    z := d.Parse[T](x, 2)  @call
    s := `Parse(x)`  @string
}
--- other/other.go
package other
func ToDate(s string) {}
--- dot/dot.go
package dot
import . "example.com/m/dates"
func f() { ToDate("x") }  @call
"#,
    );
}

#[test]
fn java_c_cpp_and_c_sharp_by_name() {
    let references = check(
        "parse",
        r#"
--- A.java
import static x.Dates.parse;  @import
class A {
    int parse(String s) { return 1; }  @definition
    void f() { this.parse("x"); }  @call
    Object h = new x.parse<String>();  @call
    Object i = new parse.Inner();  @other
    /* parse(x) */  @comment
    Object g = A::parse;  @other
}
--- a.c
#include "parse.h"  @import
static char *parse(int x);  @definition
void f(void) { s->parse(1); }  @call
char *s = "parse(1)";  @string
--- a.cpp
using dates::parse;  @import
int Dates::parse(int x) { return 1; }  @definition
void f() { a::b::parse<int>(1); }  @call
--- A.cs
class A {
    int parse(string s) => 1;  @definition
    void F() { x?.parse("x"); }  @call
    void G() { x.parse<int>("x"); }  @call
    string H() => $"{parse(1)}";  @call
}
"#,
    );
    assert!(references.limits.iter().any(|limit| limit.contains("match by name")));
}
