// 100 calls, of which 25 panic.
#[inline(never)]
fn risky(n: u64) -> u64 {
    if n % 4 == 0 {
        std::panic::resume_unwind(Box::new(n));
    }
    n * 2
}

fn main() {
    for n in 0..100 {
        let caught = std::panic::catch_unwind(|| risky(unsafe { std::ptr::read_volatile(&n) }));
        assert_eq!(caught.unwrap_or(n * 2), n * 2);
    }
}
