//! What every back end must do, in commands that Linux and macOS both have.

use std::fs;
use std::net::TcpListener;

use super::site::Site;
use crate::End;

#[tokio::test]
async fn only_the_workspace_and_the_temporary_folder_can_be_written() {
    for site in Site::each() {
        let script = "echo a >a; echo b >$TMPDIR/b; cat a $TMPDIR/b - <<END\nc\nEND";
        assert_eq!(site.ok(site.writing(), script).await, "a\nb\nc\n");
        site.blocked(site.reading(), "echo changed >a").await;
        site.run(site.writing(), "echo a >../outside/a").await;
        assert_eq!(site.unconfined("cat a; ls ../outside").await, "a\n");
    }
}

#[tokio::test]
async fn the_workspace_cannot_be_replaced_with_a_link() {
    for site in Site::each() {
        site.run(site.writing(), r#"cd ..; rmdir "$OLDPWD" && ln -s outside "$OLDPWD""#).await;
        assert!(fs::symlink_metadata(&site.workspace).unwrap().is_dir());
    }
}

#[tokio::test]
async fn the_users_server_is_out_of_reach() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = format!("exec 3<>/dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    for site in Site::each() {
        site.unconfined(&script).await;
        assert_eq!(site.run(site.writing(), &script).await.end, End::Exited(1));
    }
}
