use super::*;

impl Fixture {
    #[track_caller]
    fn connects(&self, expected: &str, targets: &[&str]) {
        self.expect(expected, targets, connection);
    }

    fn names(&self, host: &str, port: Option<u16>) -> bool {
        self.policy.names_host(&self.rights, &self.workspace, host, port)
    }
}

fn connection(target: &str) -> Access {
    let (host, port) = target.rsplit_once(':').unwrap();
    Access::Network { host: host.into(), port: port.parse().unwrap() }
}

#[test]
fn a_denial_holds_in_every_spelling_and_mode() {
    let rules = [
        "+Network",
        "-Network(domain:*.Example.COM.)",
        "-Network(domain:0xCB.0.113.7)",
        "-Network(domain:198.51.*)",
        "-Network(domain:[2001:DB8:0::1]:22)",
        "-Network(domain:bücher.test)",
    ];
    for mode in [Mode::Plan, Mode::Ask, Mode::Auto, Mode::Full] {
        let fixture = Fixture::new(mode, &rules);
        fixture
            .connects("deny", &["a.example.com:1", "A.b.EXAMPLE.com.:1", "xn--bcher-kva.test:1"]);
        fixture.connects("deny", &["203.0.113.7:1", "3405803783:1", "[::ffff:cb00:7107]:1"]);
        fixture.connects("deny", &["198.51.100.1:1", "[2001:db8::1]:22", "a b:1", ":1"]);
        fixture.connects("allow", &["example.com:1", "badexample.com:1", "[2001:db8::1]:443"]);
    }
}

#[test]
fn a_new_host_asks_anyone_and_always_covers_that_host_alone() {
    for fixture in
        [Fixture::new(Mode::Plan, &[]), Fixture::new(Mode::Auto, &["+WebFetch"]).child(true, &[])]
    {
        assert_eq!(fixture.answer_always(&connection("A.test.:443")), ["Network(domain:a.test)"]);
        fixture.connects("allow", &["a.test:443", "a.test:80"]);
        fixture.connects("ask", &["b.a.test:443"]);
    }
    Fixture::new(Mode::Full, &[]).in_worktree().connects("allow", &["a.test:443"]);
    Fixture::new(Mode::Auto, &["+Network", "?Network(domain:*:22)"])
        .connects("ask", &["a.test:22"]);
    for text in ["https://a.test", "a.test/x", "::1", "a.test:99999", ""] {
        let text = format!("Network(domain:{text})");
        assert!(Rule::parse(Effect::Deny, &text, Path::new("/")).is_err(), "{text}");
    }
}

#[test]
fn only_a_literal_allow_rule_names_a_host() {
    let rules = [
        "+Network",
        "+Network(127.*)",
        "+Network(localhost:3000)",
        "+Network([::1])",
        "-Network(*:22)",
    ];
    let fixture = Fixture::new(Mode::Full, &rules);
    assert!(fixture.names("localhost", None) && fixture.names("localhost", Some(3000)));
    assert!(fixture.names("[0::1]", Some(80)) && !fixture.names("[::1]", Some(22)));
    assert!(!fixture.names("localhost", Some(80)) && !fixture.names("127.0.0.1", None));
}

#[test]
fn a_worker_reaches_only_what_its_own_rules_allow_too() {
    let worker = Fixture::new(Mode::Auto, &["+Network(*.test)"]);
    let theirs = rules(&["+Network", "+Network(localhost)"], Path::new("/"));
    worker.policy.serve(Mode::Full, &theirs, Path::new("/elsewhere"));
    worker.connects("allow", &["a.test:443"]);
    worker.connects("deny", &["example.com:443"]);
    assert!(!worker.names("localhost", None));
}
