//! Admits or refuses the operator's writes, and people's applies. Every replica answers.

mod admit;
mod apply;
mod certificate;
mod hold;
mod identity;
mod review;
mod server;
mod state;
mod write;

use std::net::TcpListener;
use std::sync::Arc;

pub(crate) use apply::Applies;
pub use state::{Options, Webhook};

impl Webhook {
    /// Serves until `stop`, and then finishes the answers that are under way.
    pub async fn serve(
        self: Arc<Self>,
        listener: TcpListener,
        stop: impl Future<Output = ()>,
    ) -> std::io::Result<()> {
        tokio::select! {
            result = server::serve(self.clone(), listener, stop) => result,
            () = identity::maintain(&self) => Ok(()),
        }
    }
}
