// A constraint's tables, and a row's place in them. They mirror constraint.rs and mod.rs, and
// decoding/constraint/dense.rs describes the arrays.
#pragma once

constexpr Mirrored MAX_GUARDS = 4;
constexpr Mirrored STOPS = 1;
constexpr Mirrored UNSAFE = 2;

struct Bytes {
    const u8 *begin, *end;
};

// An automaton over bytes, with the mask of each state.
struct Automaton {
    const u32 *masks, *mask_of_state, *transitions;
    const u8* classes;
    u32 words, class_count, finished, unused;

    __device__ __forceinline__ const u32* mask(u32 state) const { return masks + u64(mask_of_state[state]) * words; }

    __device__ __forceinline__ bool allows(u32 state, u32 token) const {
        return token / 32 < words && mask(state)[token / 32] >> token % 32 & 1;
    }

    // The state after an allowed token. The only ones with no bytes are those that end the text.
    __device__ __forceinline__ u32 after(u32 state, Bytes token) const {
        for (const u8* byte = token.begin; byte < token.end; byte++) state = transitions[u64(state) * class_count + classes[*byte]];
        return token.begin == token.end ? finished : state;
    }
};

struct GuardPlace {
    u32 state;
    u32 partial;  // the bits of an unfinished character, above two that count its missing bytes
};

// An automaton over characters, which stops a banned phrase or a personal number.
struct Guard {
    const u16* classes;
    const u32* transitions;
    u32 class_count, unused;

    // Moves `place` past a token that keeps the text valid UTF-8, and says whether it is allowed.
    __device__ __forceinline__ bool follow(GuardPlace& place, Bytes token) const {
        u32 flags = 0;
        for (const u8* byte = token.begin; byte < token.end; byte++) {
            u32 ones = __clz(~(u32(*byte) << 24)), bits = *byte & 0x7f >> ones, missing = ones ? ones - 1 : 0;
            if (ones == 1) bits |= place.partial >> 2 << 6, missing = (place.partial & 3) - 1;
            place.partial = missing ? bits << 2 | missing : 0;
            if (missing) continue;
            u32 next = transitions[u64(place.state) * class_count + classes[bits]];
            flags = (flags & STOPS) | (next & (STOPS | UNSAFE));
            place.state = next / 4;
        }
        return !flags;
    }
};

struct Table;

// The table is null if the row has no constraint. Each guard has two places: for the text alone, and
// after its prompt.
struct Cursor {
    const Table* table;
    u32 format, foresight;
    GuardPlace guards[2 * MAX_GUARDS];
};

struct Table {
    Automaton format, foresight;  // the same, if the constraint has no foresight
    Guard guards[MAX_GUARDS];
    const u32* token_offsets;
    const u8* token_bytes;
    u32 guard_count, marker;  // a constraint with no marker has one past every mask
    u32 steers, unused;

    __device__ __forceinline__ Bytes bytes(u32 token) const {
        return {token_bytes + token_offsets[token], token_bytes + token_offsets[token + 1]};
    }

    // Where a marker cannot stand, a ban that steers takes its tokens out of the draw.
    __device__ __forceinline__ const u32* draw_mask(const Cursor& cursor) const {
        if (steers && !foresight.allows(cursor.foresight, marker)) return foresight.mask(cursor.foresight);
        return format.mask(cursor.format);
    }

    // How many leading tokens are allowed. The count stops after an end of text, which it includes.
    // `token` gives each from its number.
    template <class Token> __device__ __forceinline__ u32 count(const Cursor& cursor, u32 length, Token token) const {
        u32 count = 0, state = cursor.foresight;
        while (count < length && foresight.allows(state, token(count))) {
            state = foresight.after(state, bytes(token(count++)));
            if (state == foresight.finished) break;
        }
        for (u32 i = 0; i < 2 * guard_count; i++) {
            GuardPlace place = cursor.guards[i];
            u32 passed = 0;
            while (passed < count && guards[i / 2].follow(place, bytes(token(passed)))) passed++;
            count = passed;
        }
        return count;
    }

    __device__ __forceinline__ bool allows(const Cursor& cursor, u32 token) const {
        return count(cursor, 1, [&](u32) { return token; });
    }

    // Moves past an allowed token.
    __device__ __forceinline__ void advance(Cursor& cursor, u32 token) const {
        cursor.format = format.after(cursor.format, bytes(token));
        cursor.foresight = foresight.after(cursor.foresight, bytes(token));
        for (u32 i = 0; i < 2 * guard_count; i++) guards[i / 2].follow(cursor.guards[i], bytes(token));
    }
};
