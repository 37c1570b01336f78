//! Calls runhook from Rust with no crates: a hook of its own, and spans that have inputs.
//! docs/ffi.md has the rules that this follows. usage: demo_rust [LOGS]

use std::ffi::{c_void, CStr, CString};
use std::mem::{size_of, zeroed};
use std::os::raw::c_char;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::ptr::{null, null_mut};

// ---- As much of the headers as is needed. A sized struct may stop after any field. ----

type Handle = *mut c_void;
type RunCallback = unsafe extern "C" fn(*mut c_void, Handle, *mut Error) -> i32;
const RH_UNKNOWN: i32 = 2;

#[repr(C)]
struct Error {
    code: i32,
    message: [c_char; 1020],
}

#[repr(C)]
struct Tensor {
    data: *const c_void,
    dtype: u32,
    rank: i32,
    shape: *const i64,
    strides: *const i64,
}

#[repr(C)]
struct ProfilerOptions {
    size: usize,
    output_dir: *const c_char,
    save_steps: i64,
}

#[repr(C)]
struct OpDetails {
    size: usize,
    device: *const c_char,
    inputs: *const *const c_char,
    input_count: usize,
}

#[repr(C)]
struct Hook {
    size: usize,
    user: *mut c_void,
    destroy: Option<unsafe extern "C" fn(*mut c_void)>,
    name: *const c_char,
    observer: i64,
    begin: Option<RunCallback>,
    after_create_session: Option<RunCallback>,
    before_run: Option<RunCallback>,
    check_run: Option<RunCallback>,
    after_run: Option<RunCallback>,
}

#[link(name = "runhook")]
extern "C" {
    fn rh_error_set(error: *mut Error, code: i32, message: *const c_char) -> i32;
    fn rh_session_create(options: *const c_void, session: *mut Handle, error: *mut Error) -> i32;
    fn rh_session_close(session: Handle, error: *mut Error) -> i32;
    fn rh_session_tracer(session: Handle) -> Handle;
    fn rh_session_global_step(session: Handle) -> i64;
    fn rh_should_stop(session: Handle) -> i32;
    fn rh_request_stop(session: Handle);
    fn rh_add_profiler_hook(session: Handle, options: &ProfilerOptions, error: *mut Error) -> i32;
    fn rh_add_hook(session: Handle, hook: &Hook, error: *mut Error) -> i32;
    fn rh_step_begin(session: Handle, error: *mut Error) -> i32;
    fn rh_step_end(session: Handle, error: *mut Error) -> i32;
    fn rh_step_publish_scalar(
        session: Handle,
        name: *const c_char,
        value: f64,
        error: *mut Error,
    ) -> i32;
    fn rh_run_session(run: Handle) -> Handle;
    fn rh_run_add_fetch(run: Handle, name: *const c_char, error: *mut Error) -> i32;
    fn rh_run_result(
        run: Handle,
        name: *const c_char,
        value: *mut Tensor,
        error: *mut Error,
    ) -> i32;
    fn rh_tensor_to_doubles(
        tensor: &Tensor,
        values: *mut f64,
        count: usize,
        error: *mut Error,
    ) -> i32;
    fn rh_span_begin_sized(
        tracer: Handle,
        name: *const u8,
        name_size: usize,
        op_type: *const u8,
        type_size: usize,
    ) -> u64;
    fn rh_span_end(tracer: Handle, span: u64);
    fn rh_span_describe(tracer: Handle, span: u64, details: &OpDetails);
}

// ---- Safe ways to use them ----

const LOSS: *const c_char = b"loss\0".as_ptr().cast();

fn check(call: impl FnOnce(*mut Error) -> i32) -> Result<(), String> {
    let mut error = Error { code: 0, message: [0; 1020] };
    match call(&mut error) {
        0 => Ok(()),
        _ => Err(unsafe { CStr::from_ptr(error.message.as_ptr()) }.to_string_lossy().into()),
    }
}

/// Runs a callback's body. A panic must not unwind into C.
fn guard(error: *mut Error, body: impl FnOnce() -> Result<(), String>) -> i32 {
    let message = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return 0,
        Ok(Err(message)) => message,
        Err(_) => "it panicked".into(),
    };
    unsafe { rh_error_set(error, RH_UNKNOWN, CString::new(message).unwrap_or_default().as_ptr()) }
}

fn op<T>(
    tracer: Handle,
    name: &str,
    op_type: &str,
    inputs: &[&str],
    work: impl FnOnce() -> T,
) -> T {
    let span = unsafe {
        rh_span_begin_sized(tracer, name.as_ptr(), name.len(), op_type.as_ptr(), op_type.len())
    };
    let result = work();
    if span != 0 {
        unsafe { rh_span_end(tracer, span) };
        let names: Vec<_> = inputs.iter().filter_map(|name| CString::new(*name).ok()).collect();
        let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let details = OpDetails {
            size: size_of::<OpDetails>(),
            device: null(),
            inputs: pointers.as_ptr(),
            input_count: pointers.len(),
        };
        unsafe { rh_span_describe(tracer, span, &details) };
    }
    result
}

// ---- A hook that stops training once the loss is low enough ----

struct GoodEnough {
    loss: f64,
}

unsafe extern "C" fn ask_for_loss(_: *mut c_void, run: Handle, error: *mut Error) -> i32 {
    rh_run_add_fetch(run, LOSS, error)
}

unsafe extern "C" fn judge_loss(user: *mut c_void, run: Handle, error: *mut Error) -> i32 {
    guard(error, || {
        let (mut tensor, mut loss) = (zeroed(), 0.0);
        check(|error| rh_run_result(run, LOSS, &mut tensor, error))?;
        check(|error| rh_tensor_to_doubles(&tensor, &mut loss, 1, error))?;
        if loss < (*user.cast::<GoodEnough>()).loss {
            let session = rh_run_session(run);
            println!("The hook stops training at step {}.", rh_session_global_step(session));
            rh_request_stop(session);
        }
        Ok(())
    })
}

unsafe extern "C" fn drop_hook(user: *mut c_void) {
    drop(Box::from_raw(user.cast::<GoodEnough>()));
}

// ---- Fitting a line to y = 3x + 1 ----

unsafe fn train(session: Handle, logs: &CStr) -> Result<(), String> {
    let profiler = ProfilerOptions {
        size: size_of::<ProfilerOptions>(),
        output_dir: logs.as_ptr(),
        save_steps: 100,
    };
    check(|error| rh_add_profiler_hook(session, &profiler, error))?;
    let hook = Hook {
        size: size_of::<Hook>(),
        user: Box::into_raw(Box::new(GoodEnough { loss: 1e-9 })).cast(),
        destroy: Some(drop_hook),
        name: b"GoodEnough\0".as_ptr().cast(),
        before_run: Some(ask_for_loss),
        after_run: Some(judge_loss),
        ..zeroed()
    };
    check(|error| rh_add_hook(session, &hook, error))?;

    let tracer = rh_session_tracer(session);
    let xs: Vec<f64> = (0..10_000).map(|i| f64::from(i) / 5000.0 - 1.0).collect();
    let mean = |term: &dyn Fn(usize) -> f64| (0..xs.len()).map(term).sum::<f64>() / xs.len() as f64;
    let (mut slope, mut offset) = (0.0, 0.0);
    while rh_should_stop(session) == 0 {
        check(|error| rh_step_begin(session, error))?;
        let errors: Vec<f64> = op(tracer, "predict", "Affine", &[], || {
            xs.iter().map(|x| slope * x + offset - (3.0 * x + 1.0)).collect()
        });
        let loss = op(tracer, "loss", "MeanSquare", &["predict"], || mean(&|i| errors[i].powi(2)));
        op(tracer, "update", "GradientDescent", &["predict", "^loss"], || {
            slope -= 0.1 * mean(&|i| errors[i] * xs[i]);
            offset -= 0.1 * mean(&|i| errors[i]);
        });
        check(|error| rh_step_publish_scalar(session, LOSS, loss, error))?;
        check(|error| rh_step_end(session, error))?;
    }
    println!("y = {slope:.3} x + {offset:.3}");
    Ok(())
}

fn main() -> Result<(), String> {
    let logs = std::env::args().nth(1).unwrap_or_else(|| "logs/rust".into());
    let path = CString::new(logs.clone()).map_err(|error| error.to_string())?;
    let mut session = null_mut();
    check(|error| unsafe { rh_session_create(null(), &mut session, error) })?;
    let trained = unsafe { train(session, &path) };
    trained.and(check(|error| unsafe { rh_session_close(session, error) }))?;
    println!("Open {logs}/timeline-101.json at https://ui.perfetto.dev");
    Ok(())
}
