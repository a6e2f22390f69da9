//! The queues in which the calls of one WebSocket run side by side.

use std::collections::VecDeque;

use crate::{Profile, backend::zaparoo::rpc::Lane};

pub(super) enum Admission<T> {
    Run(T),
    Queued,
    Full(T),
}

struct Queue<T> {
    running: usize,
    waiting: VecDeque<T>,
}

pub(super) struct Lanes<T> {
    pub profile: Profile,
    queues: [Queue<T>; 5],
}

impl<T> Lanes<T> {
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            queues: std::array::from_fn(|_| Queue {
                running: 0,
                waiting: VecDeque::new(),
            }),
        }
    }

    /// A lane's queue, how many of its calls run at once, and how many may wait.
    fn queue(&mut self, lane: Lane) -> (&mut Queue<T>, usize, usize) {
        let (lane, at_once, may_wait) = match (lane, self.profile) {
            (Lane::High, _) | (Lane::Input, Profile::Main | Profile::V2_23) => (lane, 1, 256),
            (Lane::Normal | Lane::Input, _) => (Lane::Normal, 4, 256),
            (Lane::Run, _) => (lane, 4, 256),
            (Lane::Low, Profile::Main | Profile::V2_23) => (lane, 2, 16),
            (Lane::Low, Profile::V2_16_1) => (lane, 2, 256),
        };
        (&mut self.queues[lane as usize], at_once, may_wait)
    }

    pub fn enter(&mut self, lane: Lane, call: T) -> Admission<T> {
        let (queue, at_once, may_wait) = self.queue(lane);
        if queue.running < at_once {
            queue.running += 1;
            Admission::Run(call)
        } else if queue.waiting.len() < may_wait {
            queue.waiting.push_back(call);
            Admission::Queued
        } else {
            Admission::Full(call)
        }
    }

    /// Ends one running call, and gives the one that takes its place.
    pub fn leave(&mut self, lane: Lane) -> Option<T> {
        let (queue, ..) = self.queue(lane);
        let next = queue.waiting.pop_front();
        queue.running -= usize::from(next.is_none());
        next
    }
}
