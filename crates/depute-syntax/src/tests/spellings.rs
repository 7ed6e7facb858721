use super::{check, project, rows, search};

#[test]
fn a_class_narrows_to_its_method() {
    let references = check(
        "Reader.read()",
        r#"
--- a.py
class Reader:
    def read(self):  @definition
        self.read()  @call
class Socket:
    def read(self):
        self.read()  # read again
def read(): pass
read()
Socket.read(s)
Reader.read(r)  @call
thing.get().read()  @call
"#,
    );
    assert_eq!(
        references.limits,
        ["a.py:11: called on an object of unknown type, so it may be a namesake"]
    );
}

#[test]
fn a_module_narrows_to_its_function() {
    check(
        "crate::dates::parse",
        r#"
--- src/dates.rs
pub fn parse() {}  @definition
--- src/urls.rs
pub fn parse() {}
--- src/lib.rs
mod dates;
mod urls;
use dates::parse;  @import
fn f() {
    parse();  @call
    dates::parse();  @call
    urls::parse();
    text.parse();
}
"#,
    );
}

#[test]
fn methods_defined_apart_from_their_type() {
    check(
        "A::new",
        r#"
--- a.rs
struct A;
struct B;
impl<T> A<T> { fn new() {} }  @definition
impl A { fn f() { Self::new(); } }  @call
impl B { fn new() {} }
fn f() { A::new(); }  @call
fn g() { B::new(); Vec::<u8>::new(); E::new(); }
fn h() { A::<u8>::new(); }  @call
enum E {}
--- a.go
package a
type A struct{}
type B struct{}
func (a *A) new() {}  @definition
func (b B) new() {}
"#,
    );
}

#[test]
fn names_in_any_script() {
    let dir = project([("日期.py", "def 解析(): pass\n解析日期()\n解析()\n# 调用解析函数\n")]);
    let found = rows(&search(dir.path(), "解析"));
    assert_eq!(found, ["日期.py:1 definition", "日期.py:3 call", "日期.py:4 comment"]);
}
