#pragma once

// Published models, with their tokenizers, text generation and LoRA. Link with catena::pretrained.

#include <catena/adapters/lora.hpp>
#include <catena/catena.hpp>
#include <catena/links/quantize.hpp>
#include <catena/pretrained/bert.hpp>
#include <catena/pretrained/folder.hpp>
#include <catena/pretrained/gpt2.hpp>
#include <catena/pretrained/llama.hpp>
#include <catena/pretrained/resnet.hpp>
#include <catena/pretrained/vit.hpp>
#include <catena/text/generate.hpp>
#include <catena/text/tokenizer.hpp>
