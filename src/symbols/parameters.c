#include "base/memory.h"

#if HAVE_LIBDW

#include "format/patch_plan.h"
#include "symbols/parameters.h"

#include <dwarf.h>
#include <stdio.h>

enum { MAX_PARAMETERS = 24, FLOAT_REGISTERS = 8, LARGEST_IN_REGISTERS = 16 };

static bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) ||
        dwarf_peel_type(type, type))
        return false;
    if (dwarf_attr(type, DW_AT_signature, &attribute))
        dwarf_formref_die(&attribute, type);
    return true;
}

static Dwarf_Word number_in(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number);
    return number;
}

static bool is_plain_char(Dwarf_Die *type)
{
    const char *name = dwarf_diename(type);
    return dwarf_tag(type) == DW_TAG_base_type && name && !strcmp(name, "char");
}

/* Returns false unless one register holds it. */
static bool classify(Dwarf_Die type, planned_argument *found)
{
    Dwarf_Die inner;
    int tag = dwarf_tag(&type), size = dwarf_bytesize(&type);
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
        tag == DW_TAG_rvalue_reference_type) {
        bool is_text =
            tag == DW_TAG_pointer_type && type_of(&type, &inner) && is_plain_char(&inner);
        *found = (planned_argument){.kind = is_text ? TEXT_VALUE : UNSIGNED_VALUE, .size = 8};
        return true;
    }
    Dwarf_Word encoding = number_in(
        tag == DW_TAG_enumeration_type && type_of(&type, &inner) ? &inner : &type, DW_AT_encoding);
    *found = (planned_argument){
        .kind = encoding == DW_ATE_float ? FLOAT_VALUE
                : !encoding || encoding == DW_ATE_signed || encoding == DW_ATE_signed_char
                    ? SIGNED_VALUE
                    : UNSIGNED_VALUE,
        .source = encoding == DW_ATE_float ? IN_FLOAT_REGISTER : IN_REGISTER,
        .size = (uint8_t)size};
    return (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) && size <= 8 &&
           size >= (encoding == DW_ATE_float ? 4 : 1) && encoding != DW_ATE_complex_float &&
           encoding != DW_ATE_decimal_float;
}

/* An optimiser lists where each argument is, from the function's start on. */
static bool find_register(const function_facts *function, Dwarf_Die *parameter,
                          planned_argument *found)
{
    static const uint8_t x86_order[] = {5, 4, 1, 2, 8, 9};
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t count;
    if (dwarf_getlocation_addr(dwarf_attr(parameter, DW_AT_location, &attribute), function->start,
                               &steps, &count, 1) != 1 ||
        count != 1)
        return false;
    Dwarf_Word number =
        steps->atom == DW_OP_regx ? steps->number : steps->atom - (Dwarf_Word)DW_OP_reg0;
    const uint8_t *known = number < 16 ? memchr(x86_order, (int)number, sizeof x86_order) : NULL;
    if (steps->atom != DW_OP_regx && steps->atom > DW_OP_reg31)
        return false;
    if (found->kind == FLOAT_VALUE)
        number -= function->is_arm64 ? 64 : 17;
    else if (!function->is_arm64)
        number = known ? (Dwarf_Word)(known - x86_order) : UINT64_MAX;
    if (number < FLOAT_REGISTERS)
        found->place = (uint16_t)number;
    return number < FLOAT_REGISTERS;
}

typedef struct convention {
    bool is_certain;
    unsigned used[2], most[2]; /* Of each kind of register. */
    unsigned stacked;
} convention;

static void take_next_place(convention *rules, planned_argument *found)
{
    bool has_room = rules->used[found->source] < rules->most[found->source];
    found->place = (uint16_t)(has_room ? rules->used[found->source]++ : 8 * rules->stacked++);
    found->source = has_room ? found->source : ON_STACK;
}

static bool is_c(int language)
{
    enum { C17 = 0x2c, C23 = 0x3e };
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == C17 || language == C23;
}

static bool is_cpp(int language)
{
    enum { CPP17 = 0x2a, CPP20 = 0x2b };
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == CPP17 || language == CPP20;
}

/* GCC renames a function whose arguments or result it changes. Clang does not, so one that is local
 * and optimised may have any. */
static bool follows_convention(const function_facts *function, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
    bool is_optimised = dwarf_hasattr(function->entry, DW_AT_call_all_calls) ||
                        dwarf_hasattr(function->entry, DW_AT_GNU_all_call_sites);
    return !function->is_clone &&
           number_in(function->entry, DW_AT_calling_convention) <= DW_CC_normal &&
           (is_c(dwarf_srclang(unit)) || is_cpp(dwarf_srclang(unit))) &&
           !(function->is_local && is_optimised && producer && strstr(producer, "clang"));
}

/* On x86-64 a result in memory takes the first register. In C++ a small one may be there too. */
static void allow_for_result(convention *rules, Dwarf_Die *type, Dwarf_Die *unit)
{
    int size = dwarf_bytesize(type);
    if (dwarf_tag(type) == DW_TAG_base_type)
        return;
    rules->used[IN_REGISTER] = size > LARGEST_IN_REGISTERS;
    rules->is_certain &= dwarf_tag(type) != DW_TAG_array_type &&
                         (size > LARGEST_IN_REGISTERS || is_c(dwarf_srclang(unit)));
}

void add_parameters(const function_facts *function, wispi_array *arguments)
{
    Dwarf_Die unit, type, child;
    planned_argument result, next;
    if (!dwarf_diecu(function->entry, &unit, NULL, NULL))
        return;
    convention rules = {follows_convention(function, &unit),
                        .most = {function->is_arm64 ? 8 : 6, FLOAT_REGISTERS}};
    bool has_type = type_of(function->entry, &type),
         is_number = has_type && classify(type, &result);
    bool has_result = is_number && rules.is_certain;
    if (has_type && !is_number && !function->is_arm64)
        allow_for_result(&rules, &type, &unit);
    unsigned position = 0;
    for (int status = dwarf_child(function->entry, &child); !status && position < MAX_PARAMETERS;
         status = dwarf_siblingof(&child, &child)) {
        rules.is_certain &= dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack;
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        position++;
        bool is_simple = type_of(&child, &type) && classify(type, &next);
        rules.is_certain &= is_simple;
        if (rules.is_certain)
            take_next_place(&rules, &next);
        else if (!is_simple || !find_register(function, &child, &next))
            continue;
        if (dwarf_diename(&child))
            snprintf(next.label, sizeof next.label, "%s", dwarf_diename(&child));
        else
            snprintf(next.label, sizeof next.label, "arg%u", position);
        *WISPI_PUSH(planned_argument, *arguments) = next;
    }
    if (!has_result)
        return;
    result.is_result = true;
    snprintf(result.label, sizeof result.label, "result");
    *WISPI_PUSH(planned_argument, *arguments) = result;
}

#endif
