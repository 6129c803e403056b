//! The libraries that are swept.

use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Library {
    pub name: &'static str,
    pub package: &'static str,
    /// What `pkg-config` calls it, if its headers need flags.
    pub module: &'static str,
    /// Separated by spaces.
    pub headers: &'static str,
    /// A header is the library's own if its path has one of these parts, which are separated by spaces.
    own: &'static str,
    pub folders: Vec<PathBuf>,
}

const fn debian(name: &'static str, package: &'static str, headers: &'static str, own: &'static str) -> Library {
    Library { name, package, module: "", headers, own, folders: Vec::new() }
}

const fn configured(module: &'static str, package: &'static str, headers: &'static str, own: &'static str) -> Library {
    Library { name: module, package, module, headers, own, folders: Vec::new() }
}

pub static DEBIAN: [Library; 31] = [
    debian(
        "glibc",
        "libc6-dev",
        "assert.h ctype.h endian.h byteswap.h errno.h math.h netinet/in.h pthread.h signal.h stdio.h stdlib.h sys/ioctl.h \
         sys/param.h sys/queue.h sys/select.h sys/socket.h sys/stat.h sys/sysmacros.h sys/time.h sys/wait.h",
        "/usr/include/",
    ),
    debian("zlib", "zlib1g-dev", "zlib.h", "/zlib.h /zconf.h"),
    debian("sqlite3", "libsqlite3-dev", "sqlite3.h", "sqlite3"),
    debian("chipmunk", "libchipmunk-dev", "chipmunk/chipmunk.h", "chipmunk"),
    debian("libpng", "libpng-dev", "png.h", "/png"),
    debian("libjpeg", "libjpeg-dev", "stdio.h jpeglib.h jerror.h", "/jpeglib /jerror /jmorecfg /jconfig"),
    configured("lua5.4", "liblua5.4-dev", "lua.h lauxlib.h lualib.h", "/lua"),
    debian("openssl", "libssl-dev", "openssl/ssl.h openssl/evp.h openssl/err.h", "openssl/"),
    debian("curl", "libcurl4-openssl-dev", "curl/curl.h", "curl/"),
    configured("gobject-2.0", "libglib2.0-dev", "glib.h glib-object.h", "glib-2.0/"),
    configured("sdl2", "libsdl2-dev", "SDL.h", "SDL2/"),
    debian("ncurses", "libncurses-dev", "curses.h", "/curses.h /unctrl.h"),
    debian("libuv", "libuv1-dev", "uv.h", "/uv"),
    configured("python3", "libpython3-dev", "Python.h", "python3"),
    configured("libxml-2.0", "libxml2-dev", "libxml/parser.h libxml/xpath.h libxml/parserInternals.h", "libxml/"),
    debian("expat", "libexpat1-dev", "expat.h", "/expat"),
    debian("libyaml", "libyaml-dev", "yaml.h", "/yaml"),
    debian("jansson", "libjansson-dev", "jansson.h", "/jansson"),
    debian("libevent", "libevent-dev", "event.h", "/event"),
    debian("gmp", "libgmp-dev", "gmp.h", "/gmp"),
    debian("lz4", "liblz4-dev", "lz4.h lz4frame.h", "/lz4"),
    debian("zstd", "libzstd-dev", "zstd.h", "/zstd"),
    debian("libffi", "libffi-dev", "ffi.h", "/ffi"),
    configured("freetype2", "libfreetype-dev", "freetype/freetype.h freetype/ftglyph.h", "freetype2/"),
    configured("libusb-1.0", "libusb-1.0-0-dev", "libusb.h", "libusb"),
    debian("libsodium", "libsodium-dev", "sodium.h", "/sodium"),
    configured("cairo", "libcairo2-dev", "cairo.h", "cairo"),
    debian("liburing", "liburing-dev", "liburing.h", "liburing"),
    debian("libev", "libev-dev", "ev.h", "/ev.h"),
    debian("xlib", "libx11-dev", "X11/Xlib.h X11/Xutil.h", "X11/"),
    debian(
        "linux",
        "linux-libc-dev",
        "asm/byteorder.h linux/netlink.h linux/rtnetlink.h linux/input.h linux/videodev2.h",
        "/linux/",
    ),
];

impl Library {
    /// One that is not installed. Its own headers are those in `folders`.
    pub fn in_folders(headers: &'static str, folders: Vec<PathBuf>) -> Library {
        Library { folders, ..debian("given", "", headers, "") }
    }

    pub(crate) fn owns(&self, file: &str) -> bool {
        self.own.split_whitespace().any(|part| file.contains(part))
            || self.folders.iter().any(|it| Path::new(file).starts_with(it))
    }
}
