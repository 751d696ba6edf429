//! Where the machine's CPU time goes, by the kernel's count.

use std::fs;
use std::time::Duration;

use crate::table::{median, shown};

/// The unit of the times in /proc.
const MILLIS_PER_TICK: u64 = 10;

/// Each part, and how the names of its processes start. The kernel cuts a name at 15 bytes.
const PARTS: [(&str, &[&str]); 4] = [
    ("API server", &["kube-apiserver"]),
    ("etcd", &["etcd"]),
    ("controller", &["haproxy-preflig"]),
    ("operator", &["haproxy-operato", "stand-in-operat"]),
];

/// The CPU time of each of the `PARTS`, and of the whole machine.
pub struct Profile {
    parts: [Duration; PARTS.len()],
    machine: Duration,
}

impl Profile {
    pub async fn of<T>(work: impl Future<Output = T>) -> (T, Self) {
        let before = Self::so_far();
        let (result, after) = (work.await, Self::so_far());
        let parts =
            std::array::from_fn(|index| after.parts[index].saturating_sub(before.parts[index]));
        (result, Self { parts, machine: after.machine - before.machine })
    }

    fn so_far() -> Self {
        let folders = fs::read_dir("/proc").expect("the processes").flatten();
        let stats = Vec::from_iter(
            folders.filter_map(|it| fs::read_to_string(it.path().join("stat")).ok()),
        );
        let parts = PARTS.map(|(_, names)| {
            let is_part =
                |stat: &&String| names.iter().any(|name| stat.contains(&format!("({name}")));
            stats.iter().filter(is_part).map(|stat| cpu_time(stat)).sum()
        });
        // These are the columns user, nice, system, irq and softirq.
        let machine = fs::read_to_string("/proc/stat").expect("the machine's times");
        Self { parts, machine: ticks(&machine, &[1, 2, 3, 6, 7]) }
    }

    /// The median of each part, divided among `count` checks.
    pub fn describe(rounds: &[Self], count: usize) -> String {
        let each = |time: &dyn Fn(&Self) -> Duration| {
            shown(median(&Vec::from_iter(rounds.iter().map(time))) / count as u32)
        };
        let parts = PARTS
            .iter()
            .enumerate()
            .map(|(index, (name, _))| format!("{name} {}", each(&|it| it.parts[index])));
        let rest = each(&|it| it.machine.saturating_sub(it.parts.iter().sum()));
        format!("{}: {}, the rest {rest}", each(&|it| it.machine), Vec::from_iter(parts).join(", "))
    }
}

/// The user and system time in a process's `stat`.
pub fn cpu_time(stat: &str) -> Duration {
    ticks(stat, &[13, 14])
}

fn ticks(text: &str, columns: &[usize]) -> Duration {
    Duration::from_millis(
        columns.iter().map(|column| number(text, *column) * MILLIS_PER_TICK).sum(),
    )
}

pub fn number(text: &str, index: usize) -> u64 {
    text.split_whitespace().nth(index).and_then(|word| word.parse().ok()).expect("a number")
}
