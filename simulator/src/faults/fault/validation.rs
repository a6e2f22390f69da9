//! Refuses a fault whose keys contradict each other, or can never take effect.

use super::{Action, Fault, On, RequestPattern};
use crate::table::{at_most_one, close_code, final_status, given, positive};

impl Fault {
    fn answers(&self) -> [(&'static str, bool); 6] {
        let http = if self.status.is_some() {
            "status"
        } else {
            "body"
        };
        let action = if self.action.is_some() {
            "do"
        } else {
            "close-code"
        };
        [
            (http, self.own_status().is_some()),
            ("result", self.result.is_some()),
            ("result-json", self.result_json.is_some()),
            ("error", self.error.is_some()),
            ("raw", self.raw.is_some()),
            (action, self.action_at_once().is_some()),
        ]
    }

    pub(super) fn refusal(&self) -> Result<(), String> {
        self.check_keys_fit()?;
        at_most_one(&self.answers())?;
        at_most_one(&self.bodies())?;
        self.check_delivery()?;
        RequestPattern::check_written(self.host.as_deref(), self.path.as_deref())?;
        positive("times", self.times)?;
        positive("every", self.every)?;
        final_status(self.status)?;
        if self.during.is_some_and(|during| during.get().is_zero()) {
            return Err("`during` must be longer than zero".into());
        }
        let retries = [
            ("retry-after", self.retry_after.is_some()),
            ("retry-after-date", self.retry_after_date.is_some()),
        ];
        at_most_one(&retries)?;
        if let (Some(key), None) = (given(&retries).first(), self.status) {
            return Err(format!("`{key}` needs a `status`, such as 429"));
        }
        if self.on == On::Connect && self.action == Some(Action::DropReply) {
            return Err(
                "a connection has no reply to drop; use \"stall\", \"close\" or \"reset\"".into(),
            );
        }
        if self.effect().is_empty() {
            return Err("this fault does nothing; give it a `delay`, an answer or a `do`".into());
        }
        Ok(())
    }

    fn check_delivery(&self) -> Result<(), String> {
        positive("split-at", self.split_at)?;
        close_code(self.close_code)?;
        if self.close_code.is_some() && self.action_at_once() != Some(Action::Close) {
            return Err("`close-code` goes only with do = \"close\", and no `after-bytes`".into());
        }
        if self.after_bytes.is_some() && matches!(self.action, None | Some(Action::DropReply)) {
            return Err("`after-bytes` needs do = \"stall\", \"close\" or \"reset\"".into());
        }
        let shaping = [
            &self.deliveries()[..],
            &[("compress", self.compress.is_some())],
        ]
        .concat();
        match given(&shaping).first() {
            Some(key) if self.raw.is_some() || self.action_at_once().is_some() => Err(format!(
                "`{key}` shapes a body, and this fault sends none; drop it, or drop the `raw` or `do`"
            )),
            _ => Ok(()),
        }
    }

    fn check_keys_fit(&self) -> Result<(), String> {
        let named = [
            ("method", self.method.is_some()),
            ("except", self.except.is_some()),
        ];
        let http = [
            ("verb", self.verb.is_some()),
            ("path", self.path.is_some()),
            ("status", self.status.is_some()),
            ("retry-after", self.retry_after.is_some()),
            ("retry-after-date", self.retry_after_date.is_some()),
            ("host", self.host.is_some()),
            ("query", self.query.is_some()),
            ("request-headers", self.request_headers.is_some()),
            ("request-body", self.request_body.is_some()),
            ("headers", self.headers.is_some()),
            ("compress", self.compress.is_some()),
        ];
        let call = [
            ("result", self.result.is_some()),
            ("result-json", self.result_json.is_some()),
            ("error", self.error.is_some()),
            ("preface", self.preface.is_some()),
        ];
        let groups = [
            (given(&named), &[On::Call, On::Notification][..]),
            (given(&http), &[On::Upgrade, On::Http]),
            (given(&self.bodies()), &[On::Upgrade, On::Http]),
            (
                given(&self.deliveries()),
                &[On::Connect, On::Upgrade, On::Http],
            ),
            (
                given(&[("close-code", self.close_code.is_some())]),
                &[On::Upgrade, On::Call, On::Notification],
            ),
            (given(&call), &[On::Call]),
        ];
        for (keys, fits) in groups {
            if let (Some(key), false) = (keys.first(), fits.contains(&self.on)) {
                let fits: Vec<_> = fits.iter().map(|on| format!("\"{on}\"")).collect();
                let (on, fits) = (self.on, fits.join(" or "));
                return Err(format!(
                    "`{key}` means nothing with on = \"{on}\"; it needs on = {fits}"
                ));
            }
        }
        Ok(())
    }
}
