//! The element types, as a trait and as a run-time value.

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};

use crate::order::Keyed;
use crate::{Error, f8e4m3, f8e5m2};

/// An element type, known at run time.
///
/// ```
/// use topk_lab::DType;
/// assert_eq!("bf16".parse::<DType>()?.size(), 2);
/// # Ok::<(), topk_lab::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the Rust type of that name")]
pub enum DType {
    F32,
    F64,
    F16,
    Bf16,
    I32,
    U32,
    I64,
    U64,
    I8,
    U8,
    I16,
    U16,
    F8E4M3,
    F8E5M2,
}

impl DType {
    /// Every element type.
    pub const ALL: &'static [Self] = &[
        Self::F32,
        Self::F64,
        Self::F16,
        Self::Bf16,
        Self::I32,
        Self::U32,
        Self::I64,
        Self::U64,
        Self::I8,
        Self::U8,
        Self::I16,
        Self::U16,
        Self::F8E4M3,
        Self::F8E5M2,
    ];

    /// The type's name in Rust, such as `f32`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::F8E4M3 => "f8e4m3",
            Self::F8E5M2 => "f8e5m2",
        }
    }

    /// The bytes that one value takes.
    pub const fn size(self) -> usize {
        crate::with_element!(self, T => size_of::<T>())
    }

    /// Whether the type has NaNs and two zeros. All such types but `f8e4m3` have infinities too.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::F16 | Self::Bf16 | Self::F8E4M3 | Self::F8E5M2)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().find(|dtype| dtype.name() == name);
        found.copied().ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|dtype| dtype.name()).collect();
            Error::Invalid(format!(
                "`{name}` is not an element type; use one of {}",
                names.join(", ")
            ))
        })
    }
}

/// A type whose values can be selected: `f32`, `f64`, [`f16`](struct@f16), [`bf16`], [`f8e4m3`],
/// [`f8e5m2`], or an integer of 8, 16, 32 or 64 bits. The trait is sealed.
pub trait Element:
    Keyed + bytemuck::Pod + Default + PartialOrd + fmt::Debug + fmt::Display + Send + Sync
{
    /// This type as a run-time value.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($type:ty => $dtype:ident),*) => {
        $(impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        })*
    };
}

elements!(f32 => F32, f64 => F64, f16 => F16, bf16 => Bf16, f8e4m3 => F8E4M3, f8e5m2 => F8E5M2);
elements!(i8 => I8, i16 => I16, i32 => I32, i64 => I64);
elements!(u8 => U8, u16 => U16, u32 => U32, u64 => U64);

/// Evaluates an expression with a type name bound to the [`Element`] that a [`DType`] stands for.
///
/// ```
/// use topk_lab::{DType, with_element};
/// assert_eq!(with_element!(DType::I64, T => size_of::<T>()), 8);
/// ```
#[macro_export]
macro_rules! with_element {
    ($dtype:expr, $alias:ident => $body:expr) => {
        match $dtype {
            $crate::DType::F32 => {
                type $alias = f32;
                $body
            }
            $crate::DType::F64 => {
                type $alias = f64;
                $body
            }
            $crate::DType::F16 => {
                type $alias = $crate::f16;
                $body
            }
            $crate::DType::Bf16 => {
                type $alias = $crate::bf16;
                $body
            }
            $crate::DType::I32 => {
                type $alias = i32;
                $body
            }
            $crate::DType::U32 => {
                type $alias = u32;
                $body
            }
            $crate::DType::I64 => {
                type $alias = i64;
                $body
            }
            $crate::DType::U64 => {
                type $alias = u64;
                $body
            }
            $crate::DType::I8 => {
                type $alias = i8;
                $body
            }
            $crate::DType::U8 => {
                type $alias = u8;
                $body
            }
            $crate::DType::I16 => {
                type $alias = i16;
                $body
            }
            $crate::DType::U16 => {
                type $alias = u16;
                $body
            }
            $crate::DType::F8E4M3 => {
                type $alias = $crate::f8e4m3;
                $body
            }
            $crate::DType::F8E5M2 => {
                type $alias = $crate::f8e5m2;
                $body
            }
            #[allow(unreachable_patterns)]
            _ => panic!("this macro lists every element type of its own release"),
        }
    };
}
