/* What the files for x86-64 share. */
#ifndef PATCHING_X86_H
#define PATCHING_X86_H

#include "capture/patching/module_code.h"

#include <Zydis/Zydis.h>

enum { X86_CALL = 0xe8, X86_RET = 0xc3 };

/* Returns NULL if it is no instruction. The result lasts until the next call. */
const ZydisDecodedInstruction *decode_at(const module_code *code, uint32_t at, uint32_t end);
bool is_rip_relative(const ZydisDecodedInstruction *instruction);
bool covers_bypassed_ret(const module_code *code, const code_region *region);
bool choose_x86_regions(module_code *code, code_range *function);
void put_x86_region(plan_writer *self, const code_region *region);

#endif
