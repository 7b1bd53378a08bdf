"""Makes this build of CPython behave as it does on Linux. It runs at every start, so it imports nothing costly."""
import _thread
import errno
import os
import posix
import sys
import time

_system = posix.system

# What Linux has and this build lacks, by the name that people import.
_MISSING = {
    "_sqlite3": "sqlite3", "_ssl": "ssl", "_ctypes": "ctypes", "_lzma": "lzma", "_curses": "curses",
    "_multiprocessing": "multiprocessing",
    **{name: name for name in """asyncore cgi crypt distutils ensurepip fcntl grp imghdr imp lib2to3 pip
        pipes pkg_resources readline resource setuptools syslog telnetlib venv wheel""".split()},
}
_MENDED = ("concurrent.futures.thread", "csv", "hashlib", "signal", "socket", "threading", "traceback",
           "unittest.main", "zoneinfo._common")
# Linux's errors in order, from 1 on. Two numbers are unused there, and their places hold second names.
_ERRORS = """EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT ENOTBLK EBUSY
    EEXIST EXDEV ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY ETXTBSY EFBIG ENOSPC ESPIPE EROFS EMLINK
    EPIPE EDOM ERANGE EDEADLOCK ENAMETOOLONG ENOLCK ENOSYS ENOTEMPTY ELOOP EWOULDBLOCK ENOMSG EIDRM ECHRNG
    EL2NSYNC EL3HLT EL3RST ELNRNG EUNATCH ENOCSI EL2HLT EBADE EBADR EXFULL ENOANO EBADRQC EBADSLT EDEADLK EBFONT
    ENOSTR ENODATA ETIME ENOSR ENONET ENOPKG EREMOTE ENOLINK EADV ESRMNT ECOMM EPROTO EMULTIHOP EDOTDOT EBADMSG
    EOVERFLOW ENOTUNIQ EBADFD EREMCHG ELIBACC ELIBBAD ELIBSCN ELIBMAX ELIBEXEC EILSEQ ERESTART ESTRPIPE EUSERS
    ENOTSOCK EDESTADDRREQ EMSGSIZE EPROTOTYPE ENOPROTOOPT EPROTONOSUPPORT ESOCKTNOSUPPORT ENOTSUP EPFNOSUPPORT
    EAFNOSUPPORT EADDRINUSE EADDRNOTAVAIL ENETDOWN ENETUNREACH ENETRESET ECONNABORTED ECONNRESET ENOBUFS EISCONN
    ENOTCONN ESHUTDOWN ETOOMANYREFS ETIMEDOUT ECONNREFUSED EHOSTDOWN EHOSTUNREACH EALREADY EINPROGRESS ESTALE
    EUCLEAN ENOTNAM ENAVAIL EISNAM EREMOTEIO EDQUOT ENOMEDIUM EMEDIUMTYPE ECANCELED ENOKEY EKEYEXPIRED
    EKEYREVOKED EKEYREJECTED EOWNERDEAD ENOTRECOVERABLE ERFKILL""".split()
_SECOND_NAMES = {"EWOULDBLOCK": 11, "EDEADLK": 35, "EOPNOTSUPP": 95}
_NAMES = {number: name for number, name in enumerate(_ERRORS, 1) if name not in _SECOND_NAMES}
_TO_WASI = {number: getattr(errno, name) for number, name in _NAMES.items()}
_strerror = os.strerror


def ask(*words, filename=None):
    """Calls the sandbox: see `requests` in process-calls.ts."""
    result = _system(" ".join(os.fsencode(str(word) if isinstance(word, int | float) else word).hex() for word in words))
    if result < 256:
        raise OSError(result, _strerror(result), filename)
    return result - 256


def refuse(what):
    ask("refuse", what)
    raise RuntimeError(f"{what} is not supported on the Wasm back end")


def _later(name):
    return lambda *args, **options: getattr(__import__("_sandbox"), name)(*args, **options)


def _sleep(seconds):
    # The C library would spin.
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    ask("sleep", seconds * 1000)


def _describe(number):
    # Rare errors share one text, which would make them look like each other's from C.
    text = _strerror(_TO_WASI.get(number, -1))
    return f"Unknown error {number}" if text == _strerror(-1) else text


def _of_sys(name):
    """A program gets the `maxsize` of 64 bits. The library passes it on to C code, and so gets that of this build."""
    if name != "maxsize":
        raise AttributeError(f"module 'sys' has no attribute {name!r}")
    reader = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
    return 2**31 - 1 if reader in sys.stdlib_module_names else 2**63 - 1


class _Finder:
    """Mends some modules as they are imported, and explains the missing ones."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in _MENDED:
            return __import__("_mends").mended_spec(name, path)
        if name in _MISSING and not sys.meta_path[-1].find_spec(name, path):
            return __import__("_sandbox").explain_missing(name, _MISSING[name])
        return None


sys.dont_write_bytecode = True
sys.platform = "linux"
sys.meta_path.insert(0, _Finder)
time.sleep = _sleep
ask("renumberErrors", id(OSError), id(0),
    "\n".join(f"{linux} {wasi} {_strerror(wasi)}" for linux, wasi in _TO_WASI.items()))
vars(errno).update({name: number for number, name in _NAMES.items()}, **_SECOND_NAMES, errorcode=_NAMES)
os.strerror = _describe
del sys.maxsize
sys.__getattr__ = _of_sys
os.getuid = os.geteuid = os.getgid = os.getegid = lambda: 1000
os.getpid = lambda: ask("pid")
os.uname = lambda: posix.uname_result(("Linux", "sandbox", "6.0.0", "#1", "wasm32"))
for _name in ("system", "waitpid", "kill", "link", "execv", "execve"):
    setattr(os, _name, _later(_name))
for _name in ("fork", "mkfifo", "openpty"):
    setattr(os, _name, lambda *args, _name=_name, **options: refuse(f"os.{_name}"))
_thread.start_new_thread = _thread.start_joinable_thread = lambda *args, **options: refuse("a second thread")
if sys.argv[0] == "-c":
    # The default image's Python does not quote the command in a traceback.
    __import__("linecache")._register_code = lambda *args: None
elif sys.argv[0] not in ("", "-", "-m") and not os.path.lexists(sys.argv[0]):
    # The interpreter's own message would have WASI's number for the error.
    sys.stderr.write(f"{sys.orig_argv[0]}: can't open file {os.path.abspath(sys.argv[0])!r}: [Errno 2] No such file or directory\n")
    os._exit(2)
