#pragma once

#include <catena/autograd/variable.hpp>

namespace catena {

// Comparisons broadcast as arithmetic does, and give bools. To compare handles, use `Variable::is`.
Variable operator==(const Variable& a, const Variable& b);
Variable operator!=(const Variable& a, const Variable& b);
Variable operator<(const Variable& a, const Variable& b);
Variable operator<=(const Variable& a, const Variable& b);
Variable operator==(const Variable& a, Scalar b);
Variable operator!=(const Variable& a, Scalar b);
Variable operator<(const Variable& a, Scalar b);
Variable operator<=(const Variable& a, Scalar b);
Variable operator<(Scalar a, const Variable& b);
Variable operator<=(Scalar a, const Variable& b);
inline Variable operator==(Scalar a, const Variable& b) { return b == a; }
inline Variable operator!=(Scalar a, const Variable& b) { return b != a; }
inline Variable operator>(const Variable& a, const Variable& b) { return b < a; }
inline Variable operator>=(const Variable& a, const Variable& b) { return b <= a; }
inline Variable operator>(const Variable& a, Scalar b) { return b < a; }
inline Variable operator>=(const Variable& a, Scalar b) { return b <= a; }
inline Variable operator>(Scalar a, const Variable& b) { return b < a; }
inline Variable operator>=(Scalar a, const Variable& b) { return b <= a; }

// Logic, on bools.
Variable operator~(const Variable& x);
Variable operator&(const Variable& a, const Variable& b);
Variable operator|(const Variable& a, const Variable& b);
Variable operator^(const Variable& a, const Variable& b);

namespace functions {

/// `yes` where the bool condition holds, and else `no`. All three broadcast.
Variable where(const Variable& condition, const Variable& yes, const Variable& no);
Variable where(const Variable& condition, const Variable& yes, Scalar no);
Variable where(const Variable& condition, Scalar yes, const Variable& no);

}  // namespace functions
}  // namespace catena
