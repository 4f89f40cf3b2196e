//! The measured programs. Each is a library as its makers ship it, and a driver in `xtask/bench/drivers`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::shell::Shell;
use crate::{Result, command, root};

/// A library and how it is configured.
#[derive(Debug)]
pub struct Program {
    pub name: &'static str,
    origin: Origin,
    /// Its C files without `.c`.
    files: &'static str,
    flags: &'static str,
}

#[derive(Debug)]
enum Origin {
    /// A folder in a crate that ships the library's C source.
    Crate { name: &'static str, version: &'static str, folder: &'static str },
    /// The headers of Debian's `libstb-dev`, which the driver includes.
    Stb,
}

pub static PROGRAMS: [Program; 8] = [
    Program {
        name: "littlefs",
        origin: Origin::Crate { name: "littlefs2-sys", version: "0.4.0", folder: "littlefs" },
        files: "lfs lfs_util",
        flags: "-DNDEBUG -DLFS_NO_DEBUG -DLFS_NO_WARN -DLFS_NO_ERROR",
    },
    Program {
        name: "zlib",
        origin: Origin::Crate { name: "libz-sys", version: "1.1.33", folder: "src/zlib" },
        files: "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil",
        flags: "",
    },
    Program {
        name: "lz4",
        origin: Origin::Crate { name: "lz4-sys", version: "1.11.1", folder: "liblz4/lib" },
        files: "lz4 lz4hc",
        flags: "",
    },
    Program {
        name: "lua",
        origin: Origin::Crate { name: "lua-src", version: "551.1.1", folder: "lua-5.4.9" },
        files: "lapi lauxlib lbaselib lcode lcorolib lctype ldebug ldo ldump lfunc lgc llex lmathlib lmem lobject \
                lopcodes lparser lstate lstring lstrlib ltable ltablib ltm lundump lvm lzio",
        flags: "-Dluai_makeseed(L)=1",
    },
    Program {
        name: "sqlite",
        origin: Origin::Crate { name: "libsqlite3-sys", version: "0.41.0", folder: "sqlite3" },
        files: "sqlite3",
        flags: "-DSQLITE_OS_OTHER -DSQLITE_THREADSAFE=0 -DSQLITE_TEMP_STORE=3 -DSQLITE_OMIT_LOAD_EXTENSION \
                -DSQLITE_OMIT_WAL -DSQLITE_OMIT_LOCALTIME",
    },
    Program { name: "image", origin: Origin::Stb, files: "", flags: "" },
    Program { name: "printf", origin: Origin::Stb, files: "", flags: "" },
    Program { name: "truetype", origin: Origin::Stb, files: "", flags: "" },
];

/// A program's C files, the driver last, and the flags for any compiler.
pub struct Sources {
    pub files: Vec<PathBuf>,
    pub flags: Vec<String>,
}

impl Program {
    /// Its sources. A crate is fetched into `store` unless it is there.
    pub fn sources(&self, store: &Path) -> Result<Sources> {
        let library = match self.origin {
            Origin::Crate { name, version, folder } => fetch(store, name, version)?.join(folder),
            Origin::Stb => PathBuf::from("/usr/include/stb"),
        };
        let files = self.files.split_whitespace().map(|file| library.join(format!("{file}.c")));
        let flags = self.flags.split_whitespace().chain(["-w", "-idirafter"]).map(str::to_owned);
        Ok(Sources {
            files: files.chain([self.driver()]).collect(),
            flags: flags.chain([library.display().to_string()]).collect(),
        })
    }

    /// A text that changes whenever the sources do.
    pub fn identity(&self) -> Result<String> {
        let (driver, header) = (self.driver(), self.driver().with_file_name("workload.h"));
        Ok(format!("{self:?}\n{}{}", fs::read_to_string(driver)?, fs::read_to_string(header)?))
    }

    fn driver(&self) -> PathBuf {
        root().join(format!("xtask/bench/drivers/run_{}.c", self.name))
    }
}

fn fetch(store: &Path, name: &str, version: &str) -> Result<PathBuf> {
    let unpacked = store.join(format!("{name}-{version}"));
    if !unpacked.exists() {
        let mut shell = Shell::new(store.join("fetching"))?.with_limit(super::build::MOST_SECONDS);
        let package = "[workspace]\n[package]\nname = \"sources\"\nedition = \"2024\"\n[lib]\npath = \"none.rs\"";
        shell.write("Cargo.toml", format!("{package}\n[dependencies]\n{name} = \"={version}\"\n"))?;
        shell.run(&command!(env!("CARGO"), "vendor", "--respect-source-config"))?;
        fs::rename(shell.path("vendor").join(name), &unpacked)?;
    }
    Ok(unpacked)
}
