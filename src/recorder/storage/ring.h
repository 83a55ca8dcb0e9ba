/* A ring is a file of equal segments, mapped whole. Each segment has a small slot for the labels of
 * some owner and a large one for a chunk. An owner is a thread, or a process with its names.
 *
 * Segments change hands by single atomic steps: no lock that a killed process could keep, and no
 * system call. Only the functions that say so need a signal mask. */
#ifndef WISPI_RING_H
#define WISPI_RING_H

#include "recorder/storage/recording.h"

enum { WISPI_MAX_SEGMENTS = 1 << 16 };

WISPI_INLINE bool wispi_is_ring(const wispi_recording *recording)
{
    return recording->segments != NULL;
}

/* ---- ring.c ---- */

/* Gives an empty slot to an owner, taking the oldest chunk of one that has more than its share. */
WISPI_INTERNAL bool wispi_take_segment(wispi_recording *recording, uint32_t owner,
                                       wispi_slot *slot);
/* Leaves the slot's chunk, if it has one, to be overwritten in its turn. */
WISPI_INTERNAL void wispi_give_up_segment(wispi_recording *recording, wispi_slot *slot);
/* The segment's slot, which has no bytes unless this owner has it open. */
WISPI_INTERNAL wispi_slot wispi_open_segment_of(const wispi_recording *recording, uint32_t owner,
                                                uint32_t segment);

/* An owner is a number from 1, or zero if there is no room. A thread gives its process's. */
WISPI_INTERNAL uint32_t wispi_add_owner(wispi_recording *recording, uint32_t process_owner);
WISPI_INTERNAL void wispi_end_owner(wispi_recording *recording, uint32_t owner);
WISPI_INTERNAL wispi_slot wispi_labels_slot(const wispi_recording *recording, uint32_t owner);

/* With signals masked: ends the owners of processes that are gone, or whose id is now ours. */
WISPI_INTERNAL void wispi_sweep_ring(wispi_recording *recording);

/* ---- ring_file.c: with signals masked ---- */

/* Lays out a ring of this many bytes in a page that has yet to be written. */
WISPI_INTERNAL void wispi_plan_ring(wispi_shared_page *page, uint64_t size);
/* If the file is a ring: gives a new one its size, and maps it. Returns 0 or an errno value. */
WISPI_INTERNAL int wispi_open_ring(wispi_recording *recording);
WISPI_INTERNAL void wispi_unmap_ring(wispi_recording *recording);

#endif
