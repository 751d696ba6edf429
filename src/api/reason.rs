//! The reasons of conditions and Events. docs/reasons.md says what to do about each.

use serde::{Deserialize, Serialize};

macro_rules! reasons {
    ($($name:ident),* $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Reason {
            $($name,)*
            /// Written by a later release.
            #[serde(other)]
            Unknown,
        }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

reasons! {
    // All is well.
    Valid, Promoted, Admitted, Enforced, DependenciesReady, RenderMatches, RolledOut,
    // Under way, or waiting on purpose.
    Queued, Checking, AwaitingOperator, Suspended, Bypassed, NotEnforced, DependencyNotReady,
    RollingOut, Pinned,
    // Only a change can help.
    InvalidConfig, InvalidSpec, SourceNotFound, SourceForbidden, NothingSelected, RenderFailed,
    FileConflict, InvalidFileName, BundleTooLarge, TargetConflict, DependencyCycle,
    DependencyForbidden, NotMirrored, PartlyPromoted, RolloutFailed,
    // The check gave no verdict on the config.
    ImagePullFailed, InvalidImageName, AdmissionRefused, QuotaExceeded, Unschedulable, MountFailed,
    ContainerConfigError, InitContainerFailed, HAProxyNotFound, WrongArguments, ConfigUnreadable,
    NameNotResolved, OutOfMemory, Crashed, NoVerdict, CheckTimedOut, Evicted, PodDeleted,
    JobDeleted, ForeignJob, CandidateMissing, CandidateChanged, ApiError,
    // Worth knowing.
    Repaired, RestartUnsafe, RenderDiffers, CannotRepair, CertificateExpiring, OperatorError,
    SecretMissing, CannotRoll, ConfigWarning, Forced,
}

display_variant_name!(Reason);
