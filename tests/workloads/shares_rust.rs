// Spends 60%, 30% and 10% of its CPU time in sixty(), thirty() and ten(): shares_rust MILLISECONDS
mod work {
    static mut SINK: u64 = 1;

    extern "C" {
        fn clock() -> i64;
    }

    pub fn stir(rounds: u32) {
        let sink = std::ptr::addr_of_mut!(SINK);
        let mut x: u64 = unsafe { sink.read_volatile() };
        for _ in 0..rounds {
            x = (x ^ (x >> 7)).wrapping_mul(6364136223846793005).wrapping_add(1);
        }
        unsafe { sink.write_volatile(x) };
    }

    #[inline(never)]
    fn burn(microseconds: i64) {
        let end: i64 = unsafe { clock() } + microseconds;
        while unsafe { clock() } < end {
            stir(500_000);
        }
    }

    #[inline(never)]
    pub fn sixty(milliseconds: i64) {
        burn(milliseconds * 600);
        stir(1);
    }

    #[inline(never)]
    pub fn thirty(milliseconds: i64) {
        burn(milliseconds * 300);
        stir(1);
    }

    #[inline(never)]
    pub fn ten(milliseconds: i64) {
        burn(milliseconds * 100);
        stir(1);
    }
}

fn main() {
    let milliseconds: i64 = std::env::args().nth(1).unwrap().parse().unwrap();
    work::sixty(milliseconds);
    work::thirty(milliseconds);
    work::ten(milliseconds);
    work::stir(1);
}
