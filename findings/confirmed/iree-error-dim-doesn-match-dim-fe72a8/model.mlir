module {
  func.func @graph(%arg0: !torch.vtensor<[1,1,1,?],f32>) -> !torch.vtensor<[1,1,1,1],f32> attributes {torch.onnx_meta.ir_version = 7 : si64, torch.onnx_meta.opset_version = 13 : si64, torch.onnx_meta.producer_name = "equifuzz", torch.onnx_meta.producer_version = ""} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.Transpose"(%arg0) : (!torch.vtensor<[1,1,1,?],f32>) -> !torch.vtensor<[1,1,1,1],f32> 
    return %0 : !torch.vtensor<[1,1,1,1],f32>
  }
}
