#pragma once

#include <functional>
#include <memory>
#include <string>

#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "mc/assembler.h"
#include "mc/target.h"

namespace takt::mc {

// LLVM's parser with all that it needs, set up as the job asks. For a contained child.
template <typename Streamer>
struct TextParser {
  // `text` must outlive it.
  TextParser(const AssemblyJob& job, const std::string& text)
      : target(Target::of(job.isa)),
        subtarget(*target.permissive),
        context(target.triple, target.asm_info.get(), target.registers.get(), &subtarget, &sources,
                &target.options) {
    for (const std::string& feature : job.features) subtarget.ApplyFeatureFlag(feature);
    sources.setVirtualFileSystem(llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>());
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text), {});
    sources.setDiagHandler(
        [](const llvm::SMDiagnostic& diagnostic, void* self) {
          if (diagnostic.getKind() != llvm::SourceMgr::DK_Error) return;
          static_cast<TextParser*>(self)->on_error(diagnostic);
        },
        this);
    context.setUseNamesOnTempLabels(true);
    file_info.reset(target.registry_entry->createMCObjectFileInfo(context, false));
    context.setObjectFileInfo(file_info.get());
    streamer = std::make_unique<Streamer>(target, subtarget, context);
    parser.reset(llvm::createMCAsmParser(sources, context, *streamer, *target.asm_info));
    parser->setAssemblerDialect(job.syntax == Syntax::intel ? 1 : 0);
    target_parser.reset(target.registry_entry->createMCAsmParser(
        subtarget, *parser, *target.instructions, target.options));
    parser->setTargetParser(*target_parser);
  }

  void parse() { parser->Run(/*NoInitialTextSection=*/false, /*NoFinalize=*/true); }

  std::function<void(const llvm::SMDiagnostic&)> on_error;  // Of parsing. Layout has the context's.
  const Target& target;
  llvm::MCSubtargetInfo subtarget;
  llvm::SourceMgr sources;
  llvm::MCContext context;
  std::unique_ptr<llvm::MCObjectFileInfo> file_info;
  std::unique_ptr<Streamer> streamer;
  std::unique_ptr<llvm::MCAsmParser> parser;
  std::unique_ptr<llvm::MCTargetAsmParser> target_parser;
};

}  // namespace takt::mc
