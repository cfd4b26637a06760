module {
  func.func @graph(%arg0: !torch.vtensor<[],ui8>) -> !torch.vtensor<[],ui8> attributes {torch.onnx_meta.ir_version = 10 : si64, torch.onnx_meta.opset_version = 21 : si64, torch.onnx_meta.producer_name = "equifuzz", torch.onnx_meta.producer_version = ""} {
    %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<c0_13> : tensor<ui8>} : () -> !torch.vtensor<[],ui8> 
    %none = torch.constant.none
    %1 = torch.operator "onnx.Div"(%arg0, %0) : (!torch.vtensor<[],ui8>, !torch.vtensor<[],ui8>) -> !torch.vtensor<[],ui8> 
    return %1 : !torch.vtensor<[],ui8>
  }
}

{-#
  dialect_resources: {
    builtin: {
      c0_13: "0x080000000A"
    }
  }
#-}
