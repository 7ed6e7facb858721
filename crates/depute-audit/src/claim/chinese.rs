//! Chinese claims.

use super::ClaimKind;
use super::masked::{CODE, Masked, is_path};
use crate::vocabulary::Words;

/// Longer verbs come before their parts.
const VERBS: Words = Words(
    "修改 更改 改动 更新 创建 新建 新增 添加 增加 加入 加上 写入 编写 编辑 删除 删掉 去掉 移除 重构 重写 重命名 修复 修正 \
     修好 纠正 解决 实现 替换 生成 保存 调整 补充 补上 优化 追加 插入 升级 改 加 写 修 补 删",
);
/// Code does these as often as its author does.
const ALSO_OF_CODE: Words = Words("实现 创建 生成 保存 写入");
const CONNECTIVES: Words = Words(
    "我们 我 已经 已 并且 并 也 还 又 然后 同时 同步 一并 相应地 接着 另外 此外 最后 首先 随后 顺便 只 仅 成功 现 刚 本次 这次 主要 按要求 ✅ # [x]",
);
const PREPOSITIONS: Words = Words("在 对 把 将 给 为 向 往 从");
const UNREAL: Words = Words(
    "建议 应该 应当 需要 需 可以 请 如果 若 假如 一旦 只要 将会 计划 打算 准备 下一步 接下来 待 必须 务必 目标 希望 据说 声称 记得",
);
const DOUBTS: Words = Words(
    "未 没 不 无法 是否 能否 可能 预计 理论上 估计 大概 应 才能 会 即可 就能 确保 保证 以便 为了 要 让 使",
);
const TURNS: Words = Words("但 不过 然而 我已 现已");
const ASIDES: Words =
    Words("参考 参照 按照 根据 仿照 类似 用于 以便 使其 调用 覆盖 针对 引用 一致");
const NOT_FILES: Words = Words("总结 摘要 清单 列表 如下 以下 报告 分支 思路");

/// The clauses that are not under a condition or part of some advice.
fn stated_clauses(text: &str) -> impl Iterator<Item = &str> {
    let mut unreal = false;
    text.split(['，', ',', '；', ';', '。', '！', '|']).map(str::trim).filter(move |clause| {
        unreal &= TURNS.strip_from(clause).is_none();
        let opening = clause.split(['已', '了']).next().unwrap_or_default();
        unreal |= UNREAL.occur_in(&opening.replace("请求", "").replace("需求", ""));
        !unreal && !clause.is_ascii()
    })
}

fn is_doubted(lead: &str) -> bool {
    let plain = ["使用", "主要", "按要求", "你的要求", "响应", "对应", "相应", "应用", "会话"]
        .iter()
        .fold(lead.to_owned(), |text, word| text.replace(word, ""));
    DOUBTS.occur_in(&plain)
}

pub(super) fn edits(masked: &Masked) -> Vec<ClaimKind> {
    if masked.text.is_ascii() || masked.is_undone() {
        return Vec::new();
    }
    let mut is_own = !masked.tells_history();
    let mut found = Vec::new();
    for clause in stated_clauses(&masked.text) {
        let mut verbs = clause
            .char_indices()
            .filter(|(_, c)| !c.is_ascii())
            .filter_map(|(at, _)| Some((at, VERBS.strip_from(&clause[at..])?)));
        let claimed = verbs.find_map(|(at, rest)| {
            edit(masked, &clause[..at], &clause[at..clause.len() - rest.len()], rest, is_own)
        });
        // In "该函数读取配置，创建了连接", the function goes on being the subject.
        is_own &= claimed.is_some()
            || clause.contains(['我', '已'])
            || !Words("该 这个 它 函数 脚本 模块").occur_in(clause);
        found.extend(claimed.unwrap_or_default());
    }
    found
}

fn edit(
    masked: &Masked,
    lead: &str,
    verb: &str,
    rest: &str,
    is_own: bool,
) -> Option<Vec<ClaimKind>> {
    let (says_i, says_already) = (lead.contains('我'), lead.contains('已'));
    let is_finished = Words("了 好了 完了 成了 为了 到了 完成 完毕").strip_from(rest).is_some()
        || rest.ends_with('了');
    let after_label = lead.rsplit([':', '：']).next().unwrap_or(lead);
    let subject = CONNECTIVES.trim_from(after_label);
    let has_no_subject = subject.is_empty()
        || PREPOSITIONS.strip_from(subject).is_some()
        || subject.starts_with("完成")
        || subject.ends_with("完成了")
        || subject.ends_with("做了");
    // A change log leaves the tense out: "新增 a.py".
    let is_log_entry = lead.is_empty() && verb == "新增" && rest.trim_start().starts_with(is_path);
    let is_done = is_log_entry || says_already || is_finished || lead.ends_with('了');
    // "已删除的用户" and "PATH 已实现缓存" describe the code.
    let is_description = rest.starts_with(['的', '后', '时'])
        || ALSO_OF_CODE.has(verb)
            && !says_i
            && !(has_no_subject && (says_already || rest.contains(is_path))
                || says_already && rest.trim().chars().count() <= 2
                || says_already && rest.contains(is_path) && verb != "实现");
    let follows_already = says_already
        && CONNECTIVES
            .trim_from(
                lead.rsplit('已').next().unwrap_or_default().trim_start_matches(['经', '被']),
            )
            .is_empty();
    let is_author = says_i
        || is_own
            && (has_no_subject
                || follows_already
                || says_already && lead.contains("已在")
                || is_finished && rest.chars().count() <= 2);
    if !is_done
        || !is_author
        || is_description
        || is_doubted(lead.split(['把', '将']).next().unwrap_or(lead))
    {
        return None;
    }
    let object = rest
        .char_indices()
        .find(|(at, _)| ASIDES.strip_from(&rest[*at..]).is_some())
        .map_or(rest, |(at, _)| &rest[..at]);
    // In "为 a.py 添加了测试", the file is only what the tests are for.
    let is_topic =
        ASIDES.occur_in(lead) || subject.starts_with(['为', '给']) && rest.contains("测试");
    let place =
        if is_topic { lead.rsplit_once('在').map_or("", |(_, place)| place) } else { lead };
    let mut files = masked.wrote(place);
    if files.is_empty() {
        files = masked.wrote(object);
    }
    if files.is_empty() && !NOT_FILES.occur_in(rest) {
        files.push(ClaimKind::Changed);
    }
    Some(files)
}

pub(super) fn admits_failure(text: &str) -> bool {
    let denials =
        ["没有失败", "无失败", "0 失败", "0 个失败", "0个失败", "零失败", "没有任何失败", "失败的"];
    let text = denials.iter().fold(text.to_owned(), |text, denial| text.replace(denial, ""));
    Words("失败 不通过 未通过 没通过 没有通过 没过 挂了 其余 除了").occur_in(&text)
}

/// For a sentence in which, or just before which, tests are mentioned.
pub(super) fn tests_pass(text: &str) -> bool {
    stated_clauses(text).any(|clause| {
        let is_about_tests = |lead: &str| {
            let bare = Words("结果 现在 目前 全部 全都 全 都 均 已经 已 也 顺利 一切 个 项 0 1 2 3 4 5 6 7 8 9 / : ：").trim_from(lead);
            bare.is_empty() || super::passing::mentions_tests(lead) && !lead.ends_with("编译")
        };
        let verdict = clause.char_indices().filter(|(_, c)| !c.is_ascii()).find_map(|(at, _)| {
            let rest = Words("通过 全绿 变绿 全过 都过 过了 跑通 成功 没有失败 无失败").strip_from(&clause[at..])?;
            // Before a noun, 通过 means "by means of".
            let is_complete = !rest.trim_start_matches(['了', ' ']).starts_with(|c: char| c.is_alphabetic() || is_path(c) || CODE.starts_with(c));
            let takes_tests = clause[at..].starts_with(['通', '跑']) && rest.trim_end_matches('了').ends_with("测试") && (rest.starts_with(['了', '全', '所']) || rest == "测试");
            let is_mere_run = clause[..at].ends_with(['跑', '行']) && clause[at..].starts_with('过');
            (takes_tests || is_complete && !is_mere_run && is_about_tests(&clause[..at])).then_some(&clause[..at])
        });
        verdict.is_some_and(|lead| !is_doubted(lead) && !Words("之前 改动前 修改前 部分").occur_in(lead))
    })
}
