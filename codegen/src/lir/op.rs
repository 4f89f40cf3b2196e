//! The operators of nodes. The generic ones are those of the prelude, under their names in capitals.

/// An operator: one of the constants here, or a target's node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Op(pub u16);

macro_rules! operators {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($name,)* FirstTarget }
        $(
            #[doc = concat!("The node `", stringify!($name), "`.")]
            pub const $name: Op = Op(Number::$name as u16);
        )*
        /// The number of a target's first node.
        pub const FIRST_TARGET: u16 = Number::FirstTarget as u16;
    };
}

// `OPAQUE` is not in the prelude: it is a block's parameter, a result of a site, or the e-graph's view of an effect.
operators! {
    OPAQUE
    CONST SYMBOL FRAME
    ADD SUB MUL SDIV UDIV AND OR XOR SHL LSHR ASHR ROTR SEXT8 SEXT16 CLZ BSWAP BITREV
    ICMP SADD_OVERFLOWS SSUB_OVERFLOWS SELECT
    LOW HIGH ADD64 SUB64 UMUL_WIDE SMUL_WIDE ICMP64
    F32_ADD F32_SUB F32_MUL F32_DIV F32_FMA F32_NEG F32_ABS F32_SQRT F32_FLOOR F32_CEIL F32_TRUNC F32_ROUND F32_RINT
    F32_NEARBYINT F32_MINNUM F32_MAXNUM F32_CMP F32_SELECT F32_TO_SINT F32_TO_UINT F32_FROM_SINT F32_FROM_UINT
    F32_TO_HALF F32_FROM_HALF F32_LOAD F32_STORE
    F64_ADD F64_SUB F64_MUL F64_DIV F64_FMA F64_NEG F64_ABS F64_SQRT F64_FLOOR F64_CEIL F64_TRUNC F64_ROUND F64_RINT
    F64_NEARBYINT F64_MINNUM F64_MAXNUM F64_CMP F64_SELECT F64_TO_SINT F64_TO_UINT F64_FROM_SINT F64_FROM_UINT
    F64_TO_HALF F64_FROM_HALF F64_LOAD F64_STORE
    F64_FROM_F32 F32_FROM_F64 F32_FROM_BITS F32_BITS F64_FROM_BITS F64_BITS
    LOAD8U LOAD8S LOAD16U LOAD16S LOAD32 STORE8 STORE16 STORE32 STACK_POINTER SET_STACK_POINTER
    BRIF BR_TABLE BR_INDIRECT CALL CALL_INDIRECT TAIL_CALL TAIL_CALL_INDIRECT RETURN TRAP RECEIVE
}
