//! A lock for each user who has rows under way.
//!
//! A file is charged at its original size until its job ends. So one that does not fit may fit once the user's other rows
//! have been compressed. Rows share the lock until their jobs end, and one that did not fit waits to have it alone.

use std::{
    cell::RefCell,
    collections::HashMap,
    rc::{Rc, Weak},
};

use imgpress_model::id::UserId;
use tokio::sync::RwLock;

#[derive(Default)]
pub struct QuotaTurns(RefCell<HashMap<UserId, Weak<RwLock<()>>>>);

impl QuotaTurns {
    pub fn of(&self, user: UserId) -> Rc<RwLock<()>> {
        let mut locks = self.0.borrow_mut();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(&user).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(user, Rc::downgrade(&lock));
        lock
    }
}
